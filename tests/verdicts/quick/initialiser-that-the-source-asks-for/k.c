__attribute__((address_space(3))) int tile = 1;
int get(void) { return tile; }
