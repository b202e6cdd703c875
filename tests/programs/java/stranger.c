/* Built as libjvm.so: a JVM that is not HotSpot, or with -DTABLES a HotSpot that has changed. */
#include <stddef.h>
#include <stdint.h>

#ifdef TABLES
struct entry {
	const char *type, *field;
	int32_t is_static;
	uint64_t offset;
	const void *address;
};

static const int thread_count = 9;
static const struct entry entries[] = {
	{ "Threads", "_number_of_threads", 1, 0, &thread_count },
	{ 0 },
};

const struct entry *gHotSpotVMStructs = entries;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct entry);
uint64_t gHotSpotVMStructEntryTypeNameOffset = offsetof(struct entry, type);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct entry, field);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct entry, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset = offsetof(struct entry, offset);
uint64_t gHotSpotVMStructEntryAddressOffset = offsetof(struct entry, address);
#endif

int JNI_CreateJavaVM(void)
{
	return -1;
}
