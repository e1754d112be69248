/* Preloaded, this makes Landlock look like that of Ubuntu 24.04: version 7, which refuses the rights added since. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>

enum { CREATE_RULESET = 444, ASK_VERSION = 1, VERSION = 7, FILE_RIGHTS = 16 };

long syscall(long number, ...) {
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    long words[6];
    va_list given;
    va_start(given, number);
    for (int each = 0; each < 6; each++) words[each] = va_arg(given, long);
    va_end(given);

    if (number == CREATE_RULESET && words[0] && *(uint64_t *)words[0] >> FILE_RIGHTS) {
        errno = EINVAL;
        return -1;
    }
    long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if (number == CREATE_RULESET && words[2] == ASK_VERSION && result > VERSION) return VERSION;
    return result;
}
