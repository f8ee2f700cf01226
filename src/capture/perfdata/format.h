/* The numbers of the perf.data format, and the kernel's that are newer than our system headers. */
#pragma once

#include <stdint.h>

#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" when little-endian */
/* Starts what hotline adds to the end of a record's body, where perf does not look: to a sample its
 * details, to READ how much CPU time was sampled, and to LOST_SAMPLES why they are missing. */
#define OWN_FIELDS_MAGIC UINT64_C(0x31656e696c746f68)   /* "hotline1" */
#define COMMAND_LINE_MAGIC UINT64_C(0x32656e696c746f68) /* "hotline2" */
#define CALL_CHOICE_MAGIC UINT64_C(0x33656e696c746f68)  /* "hotline3" */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
    FILE_HEADER_SIZE = 104,
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16, /* an offset and a size */
    RECORD_HEADER_SIZE = 8,
    RECORD_SIZE_MAX = UINT16_MAX,
    FEATURE_BITS = 256,
};

enum record_type {
    TYPE_CALLCHAIN_DEFERRED = 22,
    TYPE_ATTR = 64, /* from here on they are perf's own, and have no trailer */
    TYPE_EVENT_TYPE = 65,
    TYPE_TRACING_DATA = 66,
    TYPE_BUILD_ID = 67,
    TYPE_FINISHED_ROUND = 68,
    TYPE_AUXTRACE = 71,
    TYPE_EVENT_UPDATE = 78,
    TYPE_FEATURE = 80,
    TYPE_COMPRESSED = 81,
    TYPE_FINISHED_INIT = 82,
    TYPE_COMPRESSED2 = 83,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_DESCRIPTION = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_TOTAL_MEMORY = 10,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_DESCRIPTION = 12,
    FEATURE_BRANCH_STACK = 15,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_GROUPS = 17,
    FEATURE_STAT = 19,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_CLOCK_ID = 23,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CPU_CAPABILITIES = 28,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_HYBRID_TOPOLOGY = 30,
};

enum {
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_HAS_SIZE = 1 << 15,
    MISC_LOST_TO_FILTER = 1 << 15,
    READ_FORMAT_LOST = 1 << 4,
    BRANCH_HAS_HW_INDEX = 1 << 17,
    BRANCH_HAS_COUNTERS = 1 << 19,
    KSYMBOL_UNREGISTER = 1,
    EVENT_UPDATE_NAME = 2,
    COMPRESSION_ZSTD = 1,
};
