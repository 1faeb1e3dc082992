// Runs a command, and prints its seconds and its peak resident bytes. A child's peak starts from its parent's, so a
// large process such as Python cannot measure this itself.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(int count, char **words) {
    if (count < 2) return 2;
    double start = now();
    pid_t child = fork();
    if (!child) {
        execvp(words[1], words + 1);
        perror(words[1]);
        _exit(1);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) return 1;
    printf("%.9f %.0f\n", now() - start, (double)usage.ru_maxrss * 1024);
    return status != 0;
}
