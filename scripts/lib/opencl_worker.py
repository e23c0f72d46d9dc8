"""Runs SPIR-V kernels on the first OpenCL device. It speaks execute/src/gpu/protocol.rs on the socket at its input."""

import ctypes
import json
import socket
import sys
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

ARENA_SIZE = 16 << 20
ALL_DEVICES = c_uint64(0xFFFFFFFF)
READ_WRITE = c_uint64(1)
DEVICE_NAME = 0x102B


class OpenClError(Exception):
    pass


class Device:
    def __init__(self, library: str) -> None:
        self.opencl = ctypes.CDLL(library)
        platform, device, name = c_void_p(), c_void_p(), ctypes.create_string_buffer(256)
        self.call("clGetPlatformIDs", 1, byref(platform), None)
        self.call("clGetDeviceIDs", platform, ALL_DEVICES, 1, byref(device), None)
        self.call("clGetDeviceInfo", device, DEVICE_NAME, c_size_t(len(name)), name, None)
        self.name = name.value.decode()
        self.context = self.create("clCreateContext", None, 1, byref(device), None, None)
        self.queue = self.create("clCreateCommandQueueWithProperties", self.context, device, None)
        self.opencl.clSVMAlloc.restype = c_void_p
        self.arena: int = self.opencl.clSVMAlloc(self.context, READ_WRITE, c_size_t(ARENA_SIZE + 4096), 0)
        self.arena += -self.arena % 4096

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.opencl, function)(*arguments):
            raise OpenClError(f"{function} gives {status}")

    def create(self, function: str, *arguments: object) -> c_void_p:
        creator, status = getattr(self.opencl, function), c_int()
        creator.restype = c_void_p
        handle = c_void_p(creator(*arguments, byref(status)))
        if status.value:
            raise OpenClError(f"{function} gives {status.value}")
        return handle

    def run(self, request: dict[str, Any]) -> list[int]:
        """The arena after all launches. The device is a CPU, so the arena needs no mapping."""
        code, memory = bytes(request["code"]), bytes(request["memory"])
        program = self.create("clCreateProgramWithIL", self.context, code, c_size_t(len(code)))
        self.call("clBuildProgram", program, 0, None, b"" if request["optimises"] else b"-cl-opt-disable", None, None)
        kernel = self.create("clCreateKernel", program, request["kernel"].encode())
        ctypes.memmove(self.arena, memory, len(memory))
        for launch in request["launches"]:
            for position, address in enumerate(launch["arguments"]):
                self.call("clSetKernelArgSVMPointer", kernel, position, c_void_p(int.from_bytes(address, "little")))
            block = (c_size_t * 3)(*launch["threads"])
            grid = (c_size_t * 3)(*(threads * blocks for threads, blocks in zip(block, launch["blocks"], strict=True)))
            self.call("clEnqueueNDRangeKernel", self.queue, kernel, 3, None, grid, block, 0, None, None)
            self.call("clFinish", self.queue)
        self.call("clReleaseKernel", kernel)
        self.call("clReleaseProgram", program)
        return list(ctypes.string_at(self.arena, len(memory)))

    def answer(self, question: Any) -> dict[str, object]:
        if question == "Greet":
            return {"Ok": {"device": self.name, "arena": self.arena}}
        try:
            return {"Memory": self.run(question["Run"])}
        except OpenClError as error:
            return {"Rejected": str(error)}


if __name__ == "__main__":
    first = Device(sys.argv[1])
    with socket.socket(fileno=0) as channel:
        for line in channel.makefile():
            channel.sendall(json.dumps(first.answer(json.loads(line))).encode() + b"\n")
