@g = addrspace(1) global <2 x ptr> zeroinitializer
