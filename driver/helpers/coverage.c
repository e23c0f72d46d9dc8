// Preloaded beside the fork server, this records which functions of a stock LLVM the server's children enter.
//
// Before the first fork it puts a breakpoint on each function that the unwind table lists. A child that hits one
// notes it in a file that all servers share, and carries on. The server then removes that breakpoint for good, so
// that a campaign soon runs at nearly full speed.
//
// WARPSMITH_COVERAGE names a folder. For each library it gets N.library, a link to it, and N.functions, which holds
// a `struct function` for each.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__

enum { BREAKPOINT = 0xcc };

// .eh_frame_hdr, in the one encoding that linkers write. Its entries are sorted, and relative to its own address.
struct unwind_table {
  uint8_t version, encodings[3];
  int32_t frames;
  uint32_t count;
  struct {
    int32_t function, frame;
  } entries[];
};
static const uint8_t ENCODINGS[3] = {0x1b, 0x03, 0x3b};

struct function {
  uint32_t address, entered;
};

static char folder[PATH_MAX];
static struct dl_phdr_info library;
static const struct unwind_table *table;
static struct function *functions;
// The first byte of each function, and whether this process still has a breakpoint in its place.
static uint8_t *originals, *is_armed;
// What the compiler believes that SIGTRAP does.
static struct sigaction theirs;

static uint8_t *start_of(uint32_t index) { return (uint8_t *)table + table->entries[index].function; }

static void disarm(uint32_t index) {
  *start_of(index) = originals[index];
  is_armed[index] = 0;
}

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  static int (*real)(int, const struct sigaction *, struct sigaction *);
  if (!real)
    real = dlsym(RTLD_NEXT, "sigaction");
  return real(number, action, old);
}

// LLVM resets its handlers when it crashes. If that removed ours, the stack dump would end at its first breakpoint.
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (number != SIGTRAP || !functions)
    return real_sigaction(number, action, old);
  struct sigaction before = theirs;
  if (action)
    theirs = *action;
  if (old)
    *old = before;
  return 0;
}

static void on_trap(int number, siginfo_t *info, void *context) {
  (void)info;
  greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  uint8_t *address = (uint8_t *)*next - 1;
  uint32_t low = 0, high = table->count - 1;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (start_of(middle) < address)
      low = middle + 1;
    else
      high = middle;
  }
  if (start_of(low) == address && originals[low] != BREAKPOINT) {
    functions[low].entered = 1;
    disarm(low);
    --*next;
  } else {
    // The trap is the compiler's own.
    real_sigaction(number, &theirs, NULL);
    raise(number);
  }
}

// LLVM is in libLLVM if there is one, and otherwise in whatever has the most functions.
static int consider(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  int is_llvm = strstr(object->dlpi_name, "libLLVM.") || strstr(object->dlpi_name, "libLLVM-");
  for (int at = 0; at < object->dlpi_phnum; at++) {
    const struct unwind_table *own = (void *)(object->dlpi_addr + object->dlpi_phdr[at].p_vaddr);
    if (object->dlpi_phdr[at].p_type != PT_GNU_EH_FRAME || memcmp(own->encodings, ENCODINGS, sizeof ENCODINGS) != 0)
      continue;
    if (is_llvm || !table || own->count > table->count) {
      table = own;
      library = *object;
    }
  }
  return is_llvm;
}

static int make_code_writable(void) {
  for (int at = 0; at < library.dlpi_phnum; at++) {
    const ElfW(Phdr) *segment = &library.dlpi_phdr[at];
    uintptr_t start = library.dlpi_addr + segment->p_vaddr, page = start & -(uintptr_t)getpagesize();
    int is_code = segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
    if (is_code && mprotect((void *)page, start + segment->p_memsz - page, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
      return 0;
  }
  return 1;
}

static struct function *map_record(void) {
  char real[PATH_MAX], path[PATH_MAX + 64];
  struct stat status;
  if (!realpath(library.dlpi_name[0] ? library.dlpi_name : "/proc/self/exe", real) || stat(real, &status) != 0)
    return NULL;
  snprintf(path, sizeof path, "%s/%ju.library", folder, (uintmax_t)status.st_ino);
  if (symlink(real, path) != 0 && access(path, F_OK) != 0)
    return NULL;
  snprintf(path, sizeof path, "%s/%ju.functions", folder, (uintmax_t)status.st_ino);
  size_t size = table->count * sizeof *functions;
  int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void *record = posix_fallocate(file, 0, size) == 0 ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                                                     : MAP_FAILED;
  close(file);
  return record == MAP_FAILED ? NULL : record;
}

static void arm(void) {
  dl_iterate_phdr(consider, NULL);
  if (!table || !make_code_writable() || !(originals = calloc(2, table->count)) || !(functions = map_record()))
    return;
  is_armed = originals + table->count;
  struct sigaction ours = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
  real_sigaction(SIGTRAP, &ours, &theirs);
  for (uint32_t index = 0; index < table->count; index++) {
    functions[index].address = (uintptr_t)start_of(index) - library.dlpi_addr;
    originals[index] = *start_of(index);
  }
  for (uint32_t index = 0; index < table->count; index++)
    if ((is_armed[index] = !functions[index].entered))
      *start_of(index) = BREAKPOINT;
}

static void before_fork(void) {
  static int has_forked;
  if (!has_forked++)
    arm();
  for (uint32_t index = 0; functions && index < table->count; index++)
    if (is_armed[index] && functions[index].entered)
      disarm(index);
}

__attribute__((constructor)) static void start(void) {
  const char *path = getenv("WARPSMITH_COVERAGE");
  if (!path)
    return;
  snprintf(folder, sizeof folder, "%s", path);
  unsetenv("WARPSMITH_COVERAGE");
  pthread_atfork(before_fork, NULL, NULL);
}

#endif
