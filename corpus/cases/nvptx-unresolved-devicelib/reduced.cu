extern "C" __attribute__((device)) unsigned short __devicelib_ConvertFToBF16INTEL(float &);
__attribute__((global)) void k(unsigned short *out, float *in) {
  out[0] = __devicelib_ConvertFToBF16INTEL(in[0]);
}
