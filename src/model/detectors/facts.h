/* What a finding keeps of one thread, and the phrases that say it. All are plain values. */
#pragma once

#include "model/detectors/look.h"
#include "util/i18n.h"
#include "util/units.h"

#define COUNT(number) (units_grouped((uint64_t)(number)).text)
#define TIME(ns) (units_duration((int64_t)(ns)).text)

struct process_facts {
	pid_t pid; /* 0 for none */
	char comm[16];
};

struct thread_facts {
	struct process_facts process;
	pid_t tid; /* 0 for parked ones */
	char name[48];
	bool alone; /* it is its process's only thread */
	char state;
	enum activity activity;
	enum wait_kind kind;
	const char *call;
	char object[160], peer[112];
	struct process_facts other; /* holds the lock, or has the other end */
	uint64_t waited_ns;
	const struct frame *caller, *callee; /* as origin_nearest() and origin_callee() give them */
};

struct process_facts facts_of_process(const struct process *process);
struct thread_facts facts_of_thread(const struct look *look, const struct wait_node *node);
struct thread_facts facts_of_parked(const struct look *look, const struct process *process,
				    const struct parked_group *group);

/* Translated, and not yet safe to print. */
struct phrase {
	char text[512];
};

struct phrase phrase_of(const char *format, ...) PRINTF_LIKE(1, 2);
/* "mariadbd 1820" */
struct phrase phrase_process(const struct process_facts *process);
/* "Ledger.pay", without package or arguments. */
struct phrase phrase_function(const struct frame *frame);
/* " in Ledger.pay:31" for a finding's one line; empty for NULL. */
struct phrase phrase_in_line(const struct frame *frame);
/* " in com.acme.Ledger.pay (Ledger.java:31)"; empty for NULL. */
struct phrase phrase_in_place(const struct frame *frame);

/* With `brief`, each of these is fit for the one line. */

/* "payments", or "Thread \"payments\" (73)"; a process, where that has one thread. */
struct phrase phrase_thread(const struct thread_facts *facts, bool brief);
/* "a monitor (java.lang.Object)", "a reply from 127.0.0.1:3306 (mariadbd 1820)" */
struct phrase phrase_awaited(const struct thread_facts *facts, bool brief);
/* "runs", "sleeps", "waits for a monitor" */
struct phrase phrase_doing(const struct thread_facts *facts, bool brief);
/* The whole sentence: who does what, where, and for how long. */
struct phrase phrase_sentence(const struct thread_facts *facts);

/* The one of `remedies` for the language of a frame, which may be NULL; translated. */
struct remedies {
	const char *other, *java, *dotnet, *python, *ruby, *javascript, *go;
};

const char *facts_remedy(const struct frame *frame, const struct remedies *remedies);
/* What ends or bounds the wait that a thread is in; translated. */
const char *facts_remedy_for_wait(const struct thread_facts *facts);
