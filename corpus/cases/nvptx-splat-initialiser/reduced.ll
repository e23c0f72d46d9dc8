@g = addrspace(1) global [2 x <2 x float>] [<2 x float> zeroinitializer, <2 x float> <float 1.0, float 1.0>]
