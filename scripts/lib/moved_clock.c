/* A library for LD_PRELOAD that moves PostgreSQL's clock ahead by the number of days in the file
 * that SERVERS_CLOCK names.
 *
 * PostgreSQL reads the clock in the handler of its timer signal, so nothing here may allocate or
 * take a lock. That rules out faketime, which rereads its file with fopen and so corrupts a
 * backend's heap now and then.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const time_t SECONDS_PER_DAY = 86400;

static const char *clock_file;

__attribute__((constructor)) static void find_clock_file(void) {
    /* PostgreSQL later writes its process title over the memory that holds the environment. */
    clock_file = strdup(getenv("SERVERS_CLOCK"));
}

/* Without a readable file the clock is the real one, so that the server can still stop after
 * its folder is deleted. */
static time_t days_ahead(void) {
    char digits[16] = {0};
    int file = open(clock_file, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return 0;
    }
    ssize_t length = read(file, digits, sizeof digits - 1);
    close(file);
    return length > 0 ? strtol(digits, NULL, 10) : 0;
}

static struct timespec moved_now(void) {
    /* The caller may be about to report an error of its own. */
    int callers_errno = errno;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    now.tv_sec += days_ahead() * SECONDS_PER_DAY;
    errno = callers_errno;
    return now;
}

int gettimeofday(struct timeval *restrict result, void *restrict time_zone) {
    (void)time_zone;
    struct timespec now = moved_now();
    result->tv_sec = now.tv_sec;
    result->tv_usec = now.tv_nsec / 1000;
    return 0;
}

time_t time(time_t *result) {
    time_t seconds = moved_now().tv_sec;
    if (result != NULL) {
        *result = seconds;
    }
    return seconds;
}
