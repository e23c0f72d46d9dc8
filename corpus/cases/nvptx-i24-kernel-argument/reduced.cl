kernel void k9_kernel(unsigned _BitInt(48)) {}
