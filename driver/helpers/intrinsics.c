// Preloaded into llc or clang, this prints the declarations of one target's intrinsics in place of running it.
// LLVM's C API is in libLLVM, and a static build exports it for plugins.
//
// WARPSMITH_INTRINSIC names any one intrinsic of the target, and the last argument names the output. Where an
// intrinsic is overloaded, its Nth type is printed as one of the placeholders <W x iW>, <W x float> and
// ptr addrspace(W), with W = 1000 + 8 N.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 8, FIRST_WIDTH = 1000, WIDTH_STEP = 8, FUNCTION_INDEX = -1 };
enum { INTEGERS, FLOATS, POINTER, KINDS };

// These are weak, so that the library also loads into a program without LLVM, such as a wrapper script's shell.
#define API __attribute__((weak))
API void *LLVMContextCreate(void);
API void *LLVMModuleCreateWithNameInContext(const char *name, void *context);
API void *LLVMIntTypeInContext(void *context, unsigned bits);
API void *LLVMFloatTypeInContext(void *context);
API void *LLVMPointerType(void *element, unsigned space);
API void *LLVMVectorType(void *element, unsigned lanes);
API unsigned LLVMLookupIntrinsicID(const char *name, size_t length);
API int LLVMIntrinsicIsOverloaded(unsigned id);
API char *LLVMIntrinsicCopyOverloadedName2(void *module, unsigned id, void **types, size_t count, size_t *length);
API void *LLVMIntrinsicGetType(void *context, unsigned id, void **types, size_t count);
API void *LLVMGetIntrinsicDeclaration(void *module, unsigned id, void **types, size_t count);
API char *LLVMPrintTypeToString(void *type);
API unsigned LLVMGetAttributeCountAtIndex(void *function, unsigned index);
API void LLVMDeleteFunction(void *function);
API int LLVMPrintModuleToFile(void *module, const char *path, char **error);

static void *context, *module, *placeholders[KINDS][SLOTS];
static const char *member;

// Whether the name of an intrinsic starts with the same `llvm.TARGET.` as the given one.
static int is_of_target(unsigned id) {
  size_t length, prefix = strchr(member + strlen("llvm."), '.') + 1 - member;
  return strncmp(LLVMIntrinsicCopyOverloadedName2(module, id, NULL, 0, &length), member, prefix) == 0;
}

// The API does not say how many types an intrinsic takes, but its signature shows which it has used.
static size_t overloaded_types(unsigned id) {
  if (!LLVMIntrinsicIsOverloaded(id))
    return 0;
  const char *signature = LLVMPrintTypeToString(LLVMIntrinsicGetType(context, id, placeholders[INTEGERS], SLOTS));
  size_t count = 0;
  for (int slot = 0; slot < SLOTS; slot++) {
    char element[16];
    snprintf(element, sizeof element, "i%d", FIRST_WIDTH + WIDTH_STEP * slot);
    if (strstr(signature, element))
      count = slot + 1;
  }
  return count;
}

// Newer versions leave out the attributes of a declaration whose types are of the wrong kinds. They say which
// operands are immediates, so this tries each combination of kinds until it gets them.
static void declare(unsigned id) {
  size_t count = overloaded_types(id), combinations = 1;
  for (size_t slot = 0; slot < count; slot++)
    combinations *= KINDS;
  for (size_t combination = 0; combination < combinations; combination++) {
    void *types[SLOTS];
    for (size_t slot = 0, digits = combination; slot < count; slot++, digits /= KINDS)
      types[slot] = placeholders[digits % KINDS][slot];
    void *function = LLVMGetIntrinsicDeclaration(module, id, types, count);
    if (LLVMGetAttributeCountAtIndex(function, FUNCTION_INDEX) > 0)
      return;
    LLVMDeleteFunction(function);
  }
}

static int list(int argc, char **argv, char **environment) {
  (void)environment;
  context = LLVMContextCreate();
  module = LLVMModuleCreateWithNameInContext("intrinsics", context);
  for (int slot = 0; slot < SLOTS; slot++) {
    unsigned width = FIRST_WIDTH + WIDTH_STEP * slot;
    placeholders[INTEGERS][slot] = LLVMVectorType(LLVMIntTypeInContext(context, width), width);
    placeholders[FLOATS][slot] = LLVMVectorType(LLVMFloatTypeInContext(context), width);
    placeholders[POINTER][slot] = LLVMPointerType(LLVMIntTypeInContext(context, 8), width);
  }
  // A target's intrinsics have consecutive IDs, with those of other targets on both sides.
  unsigned id = LLVMLookupIntrinsicID(member, strlen(member));
  if (id == 0)
    return 1;
  while (is_of_target(id - 1))
    id--;
  for (; is_of_target(id); id++)
    declare(id);
  char *error;
  return LLVMPrintModuleToFile(module, argv[argc - 1], &error);
}

typedef int Main(int, char **, char **);
typedef int Start(Main *, int, char **, void *, void *, void *, void *);

// Replacing main, where a constructor would be simpler, lets a static build initialise LLVM first.
int __libc_start_main(Main *own, int argc, char **argv, void *init, void *fini, void *rtld_fini, void *stack_end) {
  Start *start = dlsym(RTLD_NEXT, "__libc_start_main");
  member = getenv("WARPSMITH_INTRINSIC");
  return start(member && LLVMIntrinsicCopyOverloadedName2 ? list : own, argc, argv, init, fini, rtld_fini, stack_end);
}
