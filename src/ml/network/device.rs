//! Where networks train.

use std::cell::Cell;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Cpu,
    Cuda,
}

impl Device {
    /// CUDA, if the libtorch in use has it and there is a card.
    pub fn best() -> Self {
        static CUDA: LazyLock<bool> = LazyLock::new(|| {
            // The binary links only to the CPU library; loading this one registers the CUDA backend.
            // SAFETY: it is a part of libtorch, and is never unloaded.
            #[allow(unsafe_code)]
            let loaded = unsafe { libloading::Library::new("libtorch_cuda.so") }.map(std::mem::forget);
            loaded.is_ok() && tch::Cuda::is_available()
        });
        if *CUDA { Self::Cuda } else { Self::Cpu }
    }

    pub(super) fn torch(self) -> tch::Device {
        match self {
            Self::Cpu => tch::Device::Cpu,
            Self::Cuda => tch::Device::Cuda(0),
        }
    }
}

/// Sets how many threads the calling thread's operations may use.
pub(super) fn use_threads(threads: usize) {
    thread_local!(static SET: Cell<usize> = const { Cell::new(0) });
    if SET.replace(threads) != threads {
        // A thread's first call into libtorch would overwrite its count with the last one set by any thread.
        tch::get_num_threads();
        tch::set_num_threads(threads as i32);
    }
}
