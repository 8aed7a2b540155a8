//! The draw of CIRUS: a set at random, then one of its rows at random, again and again.

use crate::work::Job;
use crate::{Groups, Result, ensure};

/// Draw a row for each pair of uniform numbers from [0, 1), given each row's set. Without
/// `replacement`, a drawn row leaves its set, and an emptied set leaves the draw.
pub fn draw(sets: &[u32], uniforms: &[[f64; 2]], replacement: bool, job: &Job) -> Result<Vec<u32>> {
    ensure(sets.iter().all(|&set| (set as usize) < sets.len()), "sets must be numbered from 0")?;
    ensure(uniforms.len() <= sets.len() || (replacement && !sets.is_empty()), "there are too few rows to draw from")?;
    let before = Groups::running_counts(sets, sets.iter().max().map_or(0, |&last| last as usize + 1));
    let mut members = Groups::sorted_rows(sets, &before);
    let mut live: Vec<_> = before.windows(2).map(|ends| ends[0]..ends[1]).filter(|rows| !rows.is_empty()).collect();
    let below = |uniform: f64, len: usize| ((uniform * len as f64) as usize).min(len - 1);
    let draw_one = |&[for_set, for_row]: &[f64; 2]| {
        job.check()?;
        let place = below(for_set, live.len());
        let rows = &mut live[place];
        let at = rows.start as usize + below(for_row, rows.len());
        let row = members[at];
        if !replacement {
            rows.end -= 1;
            members[at] = members[rows.end as usize];
            if rows.start == rows.end {
                live.swap_remove(place);
            }
        }
        Ok(row)
    };
    uniforms.iter().map(draw_one).collect()
}
