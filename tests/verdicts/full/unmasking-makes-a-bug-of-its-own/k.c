unsigned step(unsigned x, unsigned d, int op) {
  unsigned r; _Bool wrapped;
  switch (op) {
  case 3: wrapped = __builtin_usub_overflow(x, d, &r); break;
  case 5: wrapped = __builtin_uadd_overflow(x, d, &r); break;
  default: wrapped = __builtin_uadd_overflow(d, d, &r);
  }
  return wrapped ? r : r + 2;
}
