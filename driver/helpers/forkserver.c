// Preloaded into a compiler, this stops it and forks it from there once for each request. Loading and initialising
// LLVM is then paid for once, not on every run.
//
// WARPSMITH_FORK_AT says where: a path, to stop where the compiler first opens that file, or "main". From main a run
// takes a little longer, but each can have other arguments.
//
// The protocol runs over standard input, which is a socket. Every number is one native uint32_t.
//   server: READY
//   client: a limit in milliseconds of CPU time; for main also a length, and that many bytes of strings for argv
//   server: the wait status of the child that it forked, then its CPU time in microseconds
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { READY = 0x77617270, REMINDER_NS = 200 * 1000 * 1000, ANSWERS = 4093, RUNS_PER_COLLAPSE = 50 };

static char input[PATH_MAX];
static int forks_at_main;

__attribute__((constructor)) static void start(void) {
  const char *path = getenv("WARPSMITH_FORK_AT");
  forks_at_main = path && strcmp(path, "main") == 0;
  if (path && !forks_at_main)
    snprintf(input, sizeof input, "%s", path);
  // Only this process may serve: programs that it starts must run as they always do.
  unsetenv("WARPSMITH_FORK_AT");
  unsetenv("LD_PRELOAD");
}

static void say(uint32_t word) {
  if (write(STDIN_FILENO, &word, sizeof word) != sizeof word)
    _exit(0);
}

// LLVM answers SIGXCPU by naming the pass that is running. Some versions then carry on, so it repeats.
static void limit_cpu(uint32_t ms) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGXCPU};
  struct itimerspec when = {.it_value = {ms / 1000, ms % 1000 * 1000000L}, .it_interval = {0, REMINDER_NS}};
  timer_t timer;
  if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0)
    timer_settime(timer, 0, &when, NULL);
}

// A stack dump calls dladdr twice for each frame, and each call searches every symbol of libLLVM. That
// costs more than the compile did. Children have the same addresses and run one at a time, so they share
// the answers.
static struct answer {
  const void *address;
  Dl_info info;
} *answers;

// An answer holds for other children only if this one has loaded no library of its own.
static int libraries;

static int count_one(struct dl_phdr_info *library, size_t size, void *count) {
  (void)library, (void)size;
  ++*(int *)count;
  return 0;
}

static int count_libraries(void) {
  int count = 0;
  dl_iterate_phdr(count_one, &count);
  return count;
}

int dladdr(const void *address, Dl_info *info) {
  struct answer *slot = answers ? &answers[(uintptr_t)address % ANSWERS] : NULL;
  if (slot && address && slot->address == address) {
    *info = slot->info;
    return 1;
  }
  int (*real)(const void *, Dl_info *) = dlsym(RTLD_NEXT, "dladdr");
  int found = real(address, info);
  if (slot && found && count_libraries() == libraries) {
    slot->address = NULL;
    slot->info = *info;
    slot->address = address;
  }
  return found;
}

// Most of a small run's time would go to page faults, half of them in the heap. This moves its top to the start of
// an untouched huge page and keeps malloc there, so that a child pays for one fault where it would pay for hundreds.
static void prepare_heap(void) {
  enum { HUGE_PAGE = 2 << 20, ROOM = 32 << 20, MARGIN = 4096 };
  mallopt(M_MMAP_THRESHOLD, ROOM);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  mallopt(M_TOP_PAD, ROOM);
  // No free chunk is this large, so both blocks come from the top. They are never touched or freed.
  uintptr_t top = (uintptr_t)malloc(HUGE_PAGE) + HUGE_PAGE;
  uintptr_t start = (top + 2 * HUGE_PAGE) & -(uintptr_t)HUGE_PAGE;
  void *volatile filler = malloc(start - top - MARGIN);
  if (filler && start < (uintptr_t)sbrk(0))
    madvise((void *)start, (uintptr_t)sbrk(0) - start, MADV_HUGEPAGE);
}

// The other faults map the compiler's own code and tables, which a child does not inherit. Where the
// kernel can cache a file in huge pages (Linux 6.1 and later), it maps them 2 MiB at a time.
static int use_huge_pages(struct dl_phdr_info *library, size_t size, void *unused) {
  enum { COLLAPSE = 25, LEAST_CODE = 32 << 20 };
  (void)size, (void)unused;
  const ElfW(Phdr) *first = library->dlpi_phdr, *end = first + library->dlpi_phnum;
  int is_compiler = 0;
  for (const ElfW(Phdr) *segment = first; segment < end; segment++)
    is_compiler |= (segment->p_flags & PF_X) && segment->p_memsz >= LEAST_CODE;
  for (const ElfW(Phdr) *segment = first; is_compiler && segment < end; segment++) {
    uintptr_t start = library->dlpi_addr + segment->p_vaddr, aligned = start & -(uintptr_t)getpagesize();
    if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
      madvise((void *)aligned, start - aligned + segment->p_memsz, COLLAPSE);
  }
  return 0;
}

// The destructors of LLVM's thousands of options would touch, and so copy, a third of a small run's pages.
// Those of objects that a child makes itself still run, since they are registered later than this.
static void skip_destructors(int status, void *unused) {
  (void)unused;
  fflush(NULL);
  _exit(status);
}

// Returns only in a child.
static void serve(void) {
  void *shared = mmap(NULL, ANSWERS * sizeof *answers, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  answers = shared == MAP_FAILED ? NULL : shared;
  libraries = count_libraries();
  prepare_heap();
  on_exit(skip_destructors, NULL);
  say(READY);
  for (uint32_t ms, run = 1; read(STDIN_FILENO, &ms, sizeof ms) == sizeof ms; run++) {
    // The first time reads the whole compiler, which a few runs would not repay. It may leave busy pages for later.
    if (run % RUNS_PER_COLLAPSE == 0)
      dl_iterate_phdr(use_huge_pages, NULL);
    pid_t child = fork();
    if (child < 0)
      break;
    if (child == 0) {
      limit_cpu(ms);
      return;
    }
    int status;
    struct rusage usage;
    while (wait4(child, &status, 0, &usage) < 0)
      if (errno != EINTR)
        _exit(0);
    say((uint32_t)status);
    say((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  }
  _exit(0);
}

static void leave_socket(void) { dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO); }

static void receive(void *bytes, size_t count) {
  if (!bytes || recv(STDIN_FILENO, bytes, count, MSG_WAITALL) != (ssize_t)count)
    raise(SIGKILL);
}

typedef int Main(int, char **, char **);
static Main *compilers_main;

static int serving_main(int count, char **words, char **environment) {
  serve();
  uint32_t length;
  receive(&length, sizeof length);
  char *text = malloc(length);
  receive(text, length);
  leave_socket();
  words = calloc(length + 1, sizeof *words);
  count = 0;
  for (char *word = text; word < text + length; word += strlen(word) + 1)
    words[count++] = word;
  return compilers_main(count, words, environment);
}

// The C library calls main from here, after the constructors of all of LLVM's options have run.
int __libc_start_main(Main *main, int count, char **words, void *init, void *fini, void *loader_fini, void *stack) {
  int (*real)(Main *, int, char **, void *, void *, void *, void *) = dlsym(RTLD_NEXT, "__libc_start_main");
  compilers_main = main;
  return real(forks_at_main ? serving_main : main, count, words, init, fini, loader_fini, stack);
}

static int intercept(const char *name, const char *path, int flags, va_list rest) {
  int takes_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  mode_t mode = takes_mode ? va_arg(rest, mode_t) : 0;
  if (input[0] && strcmp(path, input) == 0) {
    input[0] = 0;
    serve();
    leave_socket();
  }
  int (*real)(const char *, int, ...) = dlsym(RTLD_NEXT, name);
  return real(path, flags, mode);
}

#define INTERCEPT(name)                                \
  int name(const char *path, int flags, ...) {         \
    va_list rest;                                      \
    va_start(rest, flags);                             \
    int result = intercept(#name, path, flags, rest);  \
    va_end(rest);                                      \
    return result;                                     \
  }

INTERCEPT(open)
INTERCEPT(open64)
