//! NVIDIA's driver, loaded at run time.

#![expect(unsafe_code, reason = "the driver has only a C interface")]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use libloading::Library;

use super::protocol::{ARENA_SIZE, Answer, Call, Greeting, Request};

type Handle = *mut c_void;

const JIT_OPTIMIZATION_LEVEL: c_uint = 7;
const HIGHEST_LEVEL: usize = 4;

/// Calls a function of the driver, which returns a status. Each argument is written with its C type.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $ty:ty),*)) => {
        $driver.function::<unsafe extern "C" fn($($ty),*) -> c_int>(stringify!($name)).and_then(|function| {
            // SAFETY: The types are those of `cuda.h`, and each pointer is to memory that outlives the call.
            $driver.check(stringify!($name), unsafe { function($($argument),*) })
        })
    };
}

/// The first GPU, with a current context and the arena.
pub(super) struct Driver {
    library: Library,
    arena: u64,
}

impl Driver {
    pub(super) fn open() -> Result<(Self, Greeting), String> {
        // SAFETY: The driver's library is made to be loaded like this.
        let library = unsafe { Library::new("libcuda.so.1") }
            .map_err(|_| "NVIDIA's driver (libcuda.so.1) is not installed".to_owned())?;
        let mut driver = Self { library, arena: 0 };
        let (mut device, mut version, mut context, mut arena) = (0, 0, null_mut(), 0);
        let mut name = [0_u8; 256];
        call!(driver, cuInit(0 => c_uint))?;
        call!(driver, cuDriverGetVersion(&raw mut version => *mut c_int))?;
        call!(driver, cuDeviceGet(&raw mut device => *mut c_int, 0 => c_int))?;
        call!(driver, cuDeviceGetName(name.as_mut_ptr() => *mut u8, name.len() as c_int => c_int, device => c_int))?;
        call!(driver, cuDevicePrimaryCtxRetain(&raw mut context => *mut Handle, device => c_int))?;
        call!(driver, cuCtxSetCurrent(context => Handle))?;
        call!(driver, cuMemAlloc_v2(&raw mut arena => *mut u64, ARENA_SIZE => usize))?;
        driver.arena = arena;
        let name = CStr::from_bytes_until_nul(&name)
            .unwrap_or_default()
            .to_string_lossy();
        let device = format!("{name} (CUDA {}.{})", version / 1000, version % 1000 / 10);
        Ok((driver, Greeting { device, arena }))
    }

    fn function<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: `call!` gives the function's true type, and the library stays loaded while `self` lives.
        let symbol = unsafe { self.library.get::<F>(name) };
        symbol
            .map(|function| *function)
            .map_err(|_| format!("NVIDIA's driver is too old to have {name}"))
    }

    fn check(&self, name: &str, status: c_int) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        let describe = self.function::<unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int>(
            "cuGetErrorString",
        )?;
        let mut text = c"an unknown error".as_ptr();
        // SAFETY: The driver sets `text` to a static string, or to null for a status that it does not know.
        let text = unsafe { (describe(status, &raw mut text) == 0).then(|| CStr::from_ptr(text)) };
        Err(format!(
            "{name}: {}",
            text.map_or_else(|| format!("error {status}").into(), CStr::to_string_lossy)
        ))
    }

    pub(super) fn answer(&self, request: Request) -> Answer {
        let module = match self.assemble(&request) {
            Ok(module) => module,
            Err(reason) => return Answer::Rejected(reason),
        };
        let memory = self
            .launch(module, request)
            .and_then(|memory| call!(self, cuModuleUnload(module => Handle)).map(|()| memory));
        memory.map_or_else(Answer::Fault, Answer::Memory)
    }

    fn assemble(&self, request: &Request) -> Result<Handle, String> {
        let ptx = CString::new(&*request.code).map_err(|error| error.to_string())?;
        let (mut module, mut option) = (null_mut(), JIT_OPTIMIZATION_LEVEL);
        let mut level = if request.optimises { HIGHEST_LEVEL } else { 0 };
        call!(self, cuModuleLoadDataEx(&raw mut module => *mut Handle, ptx.as_ptr() => *const c_char, 1 => c_uint, &raw mut option => *mut c_uint, &raw mut level => *mut usize))?;
        Ok(module)
    }

    fn launch(&self, module: Handle, request: Request) -> Result<Vec<u8>, String> {
        let Request {
            kernel,
            mut memory,
            mut launches,
            dynamic_shared,
            ..
        } = request;
        let (name, mut kernel) = (
            CString::new(kernel).map_err(|error| error.to_string())?,
            null_mut(),
        );
        memory.truncate(ARENA_SIZE);
        call!(self, cuModuleGetFunction(&raw mut kernel => *mut Handle, module => Handle, name.as_ptr() => *const c_char))?;
        call!(self, cuMemcpyHtoD_v2(self.arena => u64, memory.as_ptr() => *const u8, memory.len() => usize))?;
        for Call {
            blocks,
            threads,
            arguments,
        } in &mut launches
        {
            let mut pointers: Vec<*mut u8> = arguments.iter_mut().map(Vec::as_mut_ptr).collect();
            call!(self, cuLaunchKernel(
                kernel => Handle,
                blocks[0] => c_uint, blocks[1] => c_uint, blocks[2] => c_uint,
                threads[0] => c_uint, threads[1] => c_uint, threads[2] => c_uint,
                dynamic_shared => c_uint, null_mut() => Handle,
                pointers.as_mut_ptr() => *mut *mut u8, null_mut() => *mut Handle
            ))?;
        }
        call!(self, cuMemcpyDtoH_v2(memory.as_mut_ptr() => *mut u8, self.arena => u64, memory.len() => usize))?;
        Ok(memory)
    }
}
