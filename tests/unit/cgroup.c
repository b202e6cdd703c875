#include "proc/cgroup.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "proc/unit.h"
#include <string.h>

#include "unit.h"

#define ID "3f4a9c01b2de3f4a9c01b2de3f4a9c01b2de3f4a9c01b2de3f4a9c01b2de0000"

static void mounts_are_recognised(UNUSED void **state)
{
	char v1[] =
		"44 36 0:40 /docker/a /sys/my\\040pids rw shared:9 - cgroup cgroup rw,cpu,pids\n";
	char v2[] = "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n";
	char other[] = "36 27 0:32 / /sys/fs/cgroup rw - tmpfs cgroup rw,mode=755\n";
	struct cgroup_mount mount;

	assert_true(cgroup_parse_mount(v1, &mount));
	assert_int_equal(mount.hierarchy, CGROUP_PIDS);
	assert_string_equal(mount.directory, "/sys/my pids");
	assert_string_equal(mount.root, "/docker/a");
	assert_int_equal(mount.device, makedev(0, 40));
	assert_true(cgroup_parse_mount(v2, &mount));
	assert_int_equal(mount.hierarchy, CGROUP_UNIFIED);
	assert_false(cgroup_parse_mount(other, &mount));
}

static void units_and_containers_are_named(UNUSED void **state)
{
	char cases[][3][200] = {
		{ "0::/system.slice/api.service/main\n", "/system.slice/api.service/main",
		  "api.service" },
		{ "8:pids:/\n1:name=systemd:/system.slice/a.service\n0::/b\n", "/", "a.service" },
		{ "8:pids:/docker/" ID "\n", "/docker/" ID, "docker:3f4a9c01b2de" },
		{ "0::/libpod-" ID ".scope/x.service", "/libpod-" ID ".scope/x.service",
		  "podman:3f4a9c01b2de" },
		{ "0::/k.slice/crio-" ID ".scope", "/k.slice/crio-" ID ".scope",
		  "container:3f4a9c01b2de" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cgroup_place place = cgroup_parse_place(cases[i][0]);

		assert_string_equal(place.path, cases[i][1]);
		assert_string_equal(place.unit, cases[i][2]);
	}

	const char *pod = "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:"
			  "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

	assert_string_equal(unit_in(pod), "container:0123456789ab");
	assert_true(unit_is_called(strrchr(pod, '/') + 1, "0123456789ab"));
	assert_string_equal(unit_title("/user.slice/user-1000.slice"), "user-1000.slice");
	assert_string_equal(unit_title("/a.service/workers"), "/a.service/workers");
}

static void make_cgroup(const char *directory, const char *current, const char *max)
{
	const char *const files[][2] = { { "pids.current", current }, { "pids.max", max } };

	mkdir(directory, 0700);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		char *path = xasprintf("%s/%s", directory, files[i][0]);
		FILE *file = fopen(path, "w");

		assert_non_null(file);
		fputs(files[i][1], file);
		fclose(file);
		free(path);
	}
}

static void the_fullest_of_the_hierarchy_counts(UNUSED void **state)
{
	cgroup_mounts mounts = { 0 };
	struct usage usage;

	vec_push(&mounts, (struct cgroup_mount){ .hierarchy = CGROUP_UNIFIED,
						 .directory = "top",
						 .root = "/outer" });
	make_cgroup("top", "90", "1000");
	make_cgroup("top/a", "45", "50");
	make_cgroup("top/a/b", "5", "max");
	make_cgroup("top/a/b/c", "5", "10");
	cgroup_read_usage(&mounts, "/outer/a/b/c", &usage);
	assert_int_equal(usage.cgroup_tasks, 45);
	assert_int_equal(usage.cgroup_max, 50);
	assert_string_equal(cgroup_find(&mounts, usage.cgroup_id, "/outer/a/b"), "/outer/a");
	assert_string_equal(cgroup_find(&mounts, usage.own_cgroup_id, NULL), "/outer/a/b/c");
	cgroup_read_usage(&mounts, "/outermost/a", &usage);
	assert_int_equal(usage.cgroup_id, 0);
	vec_free(&mounts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mounts_are_recognised),
		cmocka_unit_test(units_and_containers_are_named),
		cmocka_unit_test(the_fullest_of_the_hierarchy_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
