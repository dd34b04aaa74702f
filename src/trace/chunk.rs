//! The stored form of an upload's rows: Arrow IPC streams, compressed with Zstandard.
//!
//! A chunk of records is one block, with its text in full. A chunk of samples has a row for each run,
//! with the columns `series`, `target`, `time` and `value`; the last two are lists.

use std::sync::Arc;

use arrow_array::builder::{Float64Builder, Int64Builder, ListBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, ListArray, RecordBatch, StringArray};
use arrow_ipc::CompressionType;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_schema::ArrowError;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::trace::metrics::{self, Run};
use crate::trace::timeline::{self, column};
use crate::trace::{Kind, Rows, labels};

pub const FORMAT: i16 = 1;

/// With a block's rows in each run at most, this keeps a chunk to a few megabytes.
const RUNS_PER_CHUNK: usize = 128;

pub fn encode(rows: &Rows) -> Result<Vec<Vec<u8>>> {
    let chunks: Result<_, ArrowError> = match rows {
        Rows::Records(blocks) => blocks.par_iter().map(|block| write(&labels::unpacked(block))).collect(),
        Rows::Samples(runs) => runs.par_chunks(RUNS_PER_CHUNK).map(|runs| write(&pack(runs))).collect(),
    };
    chunks.map_err(Error::internal)
}

pub fn decode(kind: Kind, chunks: &[Vec<u8>]) -> Result<Rows> {
    let held = |batch| if kind == Kind::Jobs { labels::packed(&batch) } else { batch };
    let read = |chunk: &Vec<u8>| {
        StreamReader::try_new(chunk.as_slice(), None)?
            .map(|batch| batch.map(held))
            .collect::<Result<Vec<_>, _>>()
    };
    let batches =
        chunks.par_iter().map(read).collect::<Result<Vec<_>, _>>().map_err(Error::internal)?.concat();
    Ok(match kind {
        Kind::Jobs => Rows::Records(batches),
        Kind::Metrics => {
            let runs = batches.iter().map(unpack).collect::<Option<Vec<_>>>();
            Rows::Samples(runs.ok_or_else(|| Error::internal("a stored chunk lacks a column"))?.concat())
        }
    })
}

fn write(batch: &RecordBatch) -> Result<Vec<u8>, ArrowError> {
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::ZSTD))?;
    let mut writer = StreamWriter::try_new_with_options(Vec::new(), batch.schema_ref(), options)?;
    writer.write(batch)?;
    writer.into_inner()
}

fn pack(runs: &[Run]) -> RecordBatch {
    let (mut times, mut values) =
        (ListBuilder::new(Int64Builder::new()), ListBuilder::new(Float64Builder::new()));
    for run in runs {
        times.values().append_slice(timeline::times(&run.samples));
        times.append(true);
        values.values().append_slice(metrics::values(&run.samples));
        values.append(true);
    }
    timeline::block([
        ("series", Arc::new(StringArray::from_iter_values(runs.iter().map(|run| &run.series))) as ArrayRef),
        ("target", Arc::new(StringArray::from_iter_values(runs.iter().map(|run| &run.target)))),
        ("time", Arc::new(times.finish())),
        ("value", Arc::new(values.finish())),
    ])
}

fn unpack(batch: &RecordBatch) -> Option<Vec<Run>> {
    let (series, targets) =
        (column::<StringArray>(batch, "series")?, column::<StringArray>(batch, "target")?);
    let (times, values) = (column::<ListArray>(batch, "time")?, column::<ListArray>(batch, "value")?);
    let run = |row| {
        let (times, values) = (times.value(row), values.value(row));
        let samples = metrics::samples(times.as_primitive_opt()?.clone(), values.as_primitive_opt()?.clone());
        Some(Run { series: series.value(row).into(), target: targets.value(row).into(), samples })
    };
    (0..batch.num_rows()).map(run).collect()
}
