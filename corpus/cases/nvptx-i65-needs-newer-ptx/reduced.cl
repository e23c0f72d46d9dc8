_BitInt(65) k63_helper0(_BitInt(65) p0) {
  return p0;
}
