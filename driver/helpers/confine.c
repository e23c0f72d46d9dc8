// Preloaded into a wrapper script that may write beside itself, and so into everything that the script starts.
// A compiler gives that right up again before it reads anything, so that its input cannot make use of it.
//
// WARPSMITH_RUN names the one folder in which a compiler may write.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// From linux/landlock.h, which older systems lack.
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446, ASK_VERSION = 1, PATH_BENEATH = 1 };
enum { WRITE_FILE = 1 << 1, REMOVE_AND_MAKE = 0x1ff << 4, REFER = 1 << 13, TRUNCATE = 1 << 14 };

// bash has a getenv of its own, which does not work this early.
static char **variable(const char *start) {
  char **entry = environ;
  while (*entry && strncmp(*entry, start, strlen(start)) != 0)
    entry++;
  return entry;
}

static int is_compiler(void) {
  static const char *const NAMES[] = {"llc", "opt", "clang", "llvm", "lld", "ptxas", "spirv"};
  char path[PATH_MAX] = "";
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0 || dlsym(RTLD_DEFAULT, "LLVMContextCreate"))
    return 1;
  for (size_t at = 0; at < sizeof NAMES / sizeof *NAMES; at++)
    if (strstr(strrchr(path, '/'), NAMES[at]))
      return 1;
  return 0;
}

static void allow(int ruleset, const char *path, uint64_t rights) {
  struct __attribute__((packed)) {
    uint64_t rights;
    int32_t file;
  } rule = {rights, open(path, O_PATH | O_CLOEXEC)};
  syscall(ADD_RULE, ruleset, PATH_BENEATH, &rule, 0);
  close(rule.file);
}

static void write_only_in(const char *folder) {
  long version = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
  uint64_t rights = WRITE_FILE | REMOVE_AND_MAKE | (version >= 2 ? REFER : 0) | (version >= 3 ? TRUNCATE : 0);
  int ruleset = syscall(CREATE_RULESET, &rights, sizeof rights, 0);
  allow(ruleset, folder, rights);
  allow(ruleset, "/dev/null", WRITE_FILE);
  if (syscall(RESTRICT_SELF, ruleset, 0) != 0) {
    perror("warpsmith cannot confine the compiler");
    _exit(1);
  }
  close(ruleset);
}

__attribute__((constructor)) static void start(void) {
  static const char INHERITED[] = "LD_PRELOAD=/proc/self/";
  static char preload[PATH_MAX] = "LD_PRELOAD=";
  char **entry = variable(preload);
  if (is_compiler()) {
    const char *run = *variable("WARPSMITH_RUN=");
    write_only_in(run ? strchr(run, '=') + 1 : "");
    // What the compiler starts is confined with it, and could not reach this library any more.
    *entry = preload;
  }
  // This library is an inherited descriptor, which a script may close for its children. They get the script's own.
  if (strncmp(*entry, INHERITED, strlen(INHERITED)) == 0) {
    snprintf(preload, sizeof preload, "LD_PRELOAD=/proc/%d/%s", getpid(), *entry + strlen(INHERITED));
    *entry = preload;
  }
}
