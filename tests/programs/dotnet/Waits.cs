// Deadlocks, and a thread in each other kind of wait. Prints a line of JSON for each thread, with
// what it waits for and which thread it knows to hold that; "ready" follows the last.
#pragma warning disable CS9216 // a Lock is passed as an object, but never locked as one
using System;
using System.Text.Json;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

class Ledger
{
}

static class Program
{
    const int Day = 24 * 3600 * 1000;

    static Thread Start(string name, string kind, string type, string holder, Action body)
    {
        var thread = new Thread(body.Invoke) { Name = name, IsBackground = true };
        Console.WriteLine(JsonSerializer.Serialize(new { name, kind, type, holder }));
        thread.Start();
        return thread;
    }

    static void Holding(object gate, Action body)
    {
#if FROM_9
        if (gate is Lock own)
        {
            using (own.EnterScope())
                body();
            return;
        }
#endif
        lock (gate)
            body();
    }

    static void Queue(string name, object gate, string holder, Action before = null, object held = null)
    {
        var type = gate.GetType().FullName;
        var kind = type == "System.Threading.Lock" ? "lock" : "monitor";
        Start(name, kind, type, holder, () => Holding(held ?? new object(), () =>
        {
            before?.Invoke();
            Holding(gate, () => throw new InvalidOperationException(name));
        }));
    }

    static void Jam(string name, object first, object second)
    {
        var both = new Barrier(3);
        Queue($"{name} left", second, $"{name} right", both.SignalAndWait, first);
        Queue($"{name} right", first, $"{name} left", both.SignalAndWait, second);
        both.SignalAndWait();
        Queue($"{name} behind", first, $"{name} left");
    }

    static void Abandon(string name, object gate, Action enter)
    {
        var deserter = new Thread(enter.Invoke);
        deserter.Start();
        deserter.Join();
        Queue(name, gate, "gone");
    }

    static void Main()
    {
        var inbox = new Ledger();
        var waiting = new ManualResetEventSlim();
        var pulsed = new ManualResetEventSlim();
        var table = new ReaderWriterLockSlim();

        Start("pulsed", "monitor", "Shop.Ledger", "holder", () => Holding(inbox, () =>
        {
            waiting.Set();
            Monitor.Wait(inbox);
        }));
        waiting.Wait();
        var holder = Start("holder", "sleep", null, null, () => Holding(inbox, () =>
        {
            Monitor.Pulse(inbox);
            table.EnterWriteLock();
            pulsed.Set();
            Thread.Sleep(Day);
        }));
        pulsed.Wait();

        Start("try", "monitor", "Shop.Ledger", "holder", () => Monitor.TryEnter(inbox, Day));
        Start("wait", "condition", "Shop.Ledger", null, () =>
        {
            var own = new Ledger();
            Holding(own, () => Monitor.Wait(own));
        });
        Start("task", "future", "System.Threading.Tasks.Task", null,
              () => new TaskCompletionSource<int>().Task.Wait());
        Start("result", "future", "System.Threading.Tasks.Task", null,
              () => new TaskCompletionSource<int>().Task.GetAwaiter().GetResult());
        Start("semaphore", "semaphore", "System.Threading.SemaphoreSlim", null,
              () => new SemaphoreSlim(0).Wait());
        Start("event", "condition", "System.Threading.ManualResetEventSlim", null,
              () => new ManualResetEventSlim().Wait());
        Start("handle", "condition", "System.Threading.WaitHandle", null,
              () => new AutoResetEvent(false).WaitOne());
        Start("reader", "rwlock", "System.Threading.ReaderWriterLockSlim", null, table.EnterReadLock);
        Start("join", "join", "System.Threading.Thread", null, holder.Join);

        Jam("monitors", new Ledger(), new object());
        var abandoned = new Ledger();
        Abandon("abandoned monitor", abandoned, () => Monitor.Enter(abandoned));
#if FROM_9
        Jam("locks", new Lock(), new Lock());
        Jam("mixed", new Lock(), new Ledger());
        var abandonedLock = new Lock();
        Abandon("abandoned lock", abandonedLock, abandonedLock.Enter);
#endif
        // Moves the locks.
        GC.Collect(2, GCCollectionMode.Forced, true, true);
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
