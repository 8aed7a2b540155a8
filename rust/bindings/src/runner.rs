//! Runs a computation without the GIL, while the calling thread watches for signals and progress.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cirus_core::Error;
use cirus_core::work::Job;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

const WATCH_INTERVAL: Duration = Duration::from_millis(40);

/// The last pool and the process that made it. Only locked under the GIL, so never across a fork.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

pub fn to_exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::OutOfMemory => PyMemoryError::new_err("the encoded table does not fit in memory"),
        Error::Stopped => PyKeyboardInterrupt::new_err(()),
    }
}

fn pool(_gil: Python, threads: usize) -> PyResult<Arc<ThreadPool>> {
    let mut cached = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    // A forked child has the pool but not its threads, so it can neither use nor drop it.
    std::mem::forget(cached.take_if(|(owner, _)| *owner != process));
    if let Some((_, pool)) = cached.as_ref().filter(|(_, pool)| pool.current_num_threads() == threads) {
        return Ok(pool.clone());
    }
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).thread_name(|i| format!("cirus-{i}"));
    let pool = Arc::new(builder.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    *cached = Some((process, pool.clone()));
    Ok(pool)
}

/// How to run: on `threads` workers, or on the calling thread if that is 0, which suits only work
/// too short to need interrupting. `report` is called now and then with the rows done.
#[pyclass(frozen, module = "cirus._core")]
pub struct Runner {
    threads: usize,
    report: Option<Py<PyAny>>,
}

#[pymethods]
impl Runner {
    #[new]
    #[pyo3(signature = (threads, report=None))]
    fn new(threads: usize, report: Option<Py<PyAny>>) -> Self {
        Self { threads, report }
    }
}

impl Runner {
    pub fn run<T: Send>(&self, py: Python, task: impl FnOnce(&Job) -> cirus_core::Result<T> + Send) -> PyResult<T> {
        let job = &Job::default();
        if self.threads == 0 {
            return py.detach(|| task(job)).map_err(to_exception);
        }
        let pool = pool(py, self.threads)?;
        let (sender, receiver) = channel();
        py.detach(move || {
            pool.in_place_scope(|scope| {
                // Sending fails only if the watcher has given up, and then nobody wants the result.
                scope.spawn(move |_| drop(sender.send(task(job))));
                loop {
                    match receiver.recv_timeout(WATCH_INTERVAL) {
                        Ok(result) => return result.map_err(to_exception),
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| self.watch(py, job)).inspect_err(|_| job.stop())?
                        }
                        Err(RecvTimeoutError::Disconnected) => {
                            return Err(PyRuntimeError::new_err("a worker thread failed"));
                        }
                    }
                }
            })
        })
    }

    fn watch(&self, py: Python, job: &Job) -> PyResult<()> {
        py.check_signals()?;
        self.report.as_ref().map_or(Ok(()), |report| report.call1(py, (job.done(),)).map(drop))
    }
}
