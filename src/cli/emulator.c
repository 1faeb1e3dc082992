// Starts the emulator that runs code for another machine.
#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ;

// The file has no name, so nothing is left behind however the command ends.
static FILE *write_program(const void *program, size_t size) {
    FILE *file = tmpfile();
    if (!file || fwrite(program, 1, size, file) != size || fflush(file) || fchmod(fileno(file), S_IRWXU) ||
        fcntl(fileno(file), F_SETFD, 0))
        refuse("cannot write a temporary program for the emulator: %s\nCheck that /tmp is writable and has room.",
               strerror(errno));
    return file;
}

static bool spawn(const char *const *words, int socket) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions)) return false;
    pid_t child;
    bool started = !posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) &&
                   !posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO) &&
                   !posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

int launch_emulator(void *context, const char *const *command, const void *program, size_t size) {
    (void)context;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        refuse("cannot connect to an emulator: %s\nClose some files, or use --interpret.", strerror(errno));
    FILE *file = write_program(program, size);
    size_t count = 0;
    while (command[count]) count++;
    const char **words = memcpy(allocate(count + 2, sizeof *words), command, count * sizeof *words);
    words[count] = format("/proc/self/fd/%d", fileno(file));
    bool started = spawn(words, ends[1]);
    fclose(file);
    close(ends[1]);
    if (!started) close(ends[0]);
    return started ? ends[0] : -1;
}
