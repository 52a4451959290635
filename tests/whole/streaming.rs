//! Files are read and written in pieces on several threads, and that must not show.

mod studying;

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use helixa::internal::{HitOptions, read_hits};
use helixa_core::hits::Hits;
use helixa_core::table::Table;
use parquet::data_type::{DoubleType, Int64Type};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::common::{Rig, Shell};
use crate::writing::contents;

const READ_WHOLE: &str = "read whole into memory";

#[derive(Clone, Copy)]
struct Row {
    event: i64,
    hit_id: i64,
    position: [f32; 3],
}

fn rows_of(hits: &Hits, event: i64) -> impl Iterator<Item = Row> {
    (0..hits.rows()).map(move |row| Row {
        event,
        hit_id: 3 * row as i64,
        position: [hits.x[row], hits.y[row], hits.z[row]],
    })
}

/// As other programs write it: with nullable columns, dictionaries, and groups that ignore events.
fn write_parquet<'a>(path: &Path, groups: impl Iterator<Item = &'a [Row]>) {
    let schema = "message hits { optional int64 event; optional int64 hit_id; \
        optional double x; optional double y; optional double z; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = SerializedFileWriter::new(File::create(path).unwrap(), schema, Arc::default()).unwrap();
    for rows in groups {
        let (mut group, present) = (file.next_row_group().unwrap(), vec![1; rows.len()]);
        for index in 0..5 {
            let mut column = group.next_column().unwrap().unwrap();
            if index < 2 {
                let ids: Vec<_> = rows.iter().map(|row| [row.event, row.hit_id][index]).collect();
                column.typed::<Int64Type>().write_batch(&ids, Some(&present), None).unwrap();
            } else {
                let lengths: Vec<_> = rows.iter().map(|row| row.position[index - 2].into()).collect();
                column.typed::<DoubleType>().write_batch(&lengths, Some(&present), None).unwrap();
            }
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.close().unwrap();
}

fn csv_of(rows: &[Row]) -> String {
    let line = |Row { event, hit_id, position: [x, y, z] }: &Row| format!("{event},{hit_id},{x},{y},{z}\n");
    "event,hit_id,x,y,z\n".to_owned() + &rows.iter().map(line).collect::<String>()
}

/// Copies of one busy event.
fn copies(events: Range<i64>) -> Vec<Row> {
    let hits = Rig::new("ca", &[]).hits("ttbar-pu50", 0..1).remove(0);
    events.flat_map(|event| rows_of(&hits, event)).collect()
}

#[test]
fn any_order_and_any_cuts_of_a_table_give_its_events() {
    let mut rig = Rig::new("ca", &["gun.count=6"]);
    let events = rig.hits("muons", 0..9);
    for seed in 0..60 {
        let (random, shell) = (&mut rand_pcg::Pcg64::seed_from_u64(seed), Shell::new());
        let mut by_event: Vec<Vec<_>> =
            events.iter().zip(0..).map(|(hits, index)| rows_of(hits, 5 * index).collect()).collect();
        by_event.iter_mut().for_each(|rows| rows.shuffle(random));
        let mut rows = by_event.concat();
        match seed % 3 {
            0 => rows.shuffle(random),
            1 => rows.rotate_left(random.random_range(0..50)),
            _ => {}
        }
        let (part_rows, group_rows) = (random.random_range(10..150), random.random_range(1..60));
        for (index, part) in rows.chunks(part_rows).enumerate() {
            write_parquet(&shell.path(&format!("hits/part-{index}.parquet")), part.chunks(group_rows));
        }
        let read = read_hits(shell.0.path(), &rig.detector, &HitOptions::new(&Default::default())).unwrap().events;
        assert_eq!(read.len(), events.len(), "seed {seed}");
        for ((read, hits), index) in read.iter().zip(&events).zip(0..) {
            let positions = |hits: &Hits| [hits.x.clone(), hits.y.clone(), hits.z.clone()];
            assert!(read.number == 5 * index && positions(&read.table) == positions(hits), "seed {seed}");
            assert!(read.ids.iter().copied().eq((0..hits.rows() as u64).map(|row| 3 * row)), "seed {seed}");
        }
    }
}

#[test]
fn errors_name_the_part_and_its_row() {
    let shell = Shell::new();
    let mut rows: Vec<_> = (0..9).map(|hit_id| Row { event: 0, hit_id, position: [29.0, 0.0, 0.0] }).collect();
    let refused = |rows: &[Row], words: &[&str]| {
        write_parquet(&shell.path("in/hits/part-0.parquet"), rows[..4].chunks(3));
        write_parquet(&shell.path("in/hits/part-1.parquet"), rows[4..].chunks(2));
        shell.refused("reconstruct in --detector cms-pixel --backend cpu -o new/out", words);
        assert!(!shell.path("new").exists());
    };
    rows[7].hit_id = 3;
    refused(&rows, &["part-1.parquet, row 4: hit_id 3 is also at", "part-0.parquet, row 4"]);
    rows[6].position[1] = f32::NAN;
    refused(&rows, &["part-1.parquet, row 3: `y` must be a finite number"]);
}

#[test]
fn late_disorder_changes_nothing_and_a_late_error_leaves_the_earlier_results() {
    let (shell, mut rows) = (Shell::new(), copies(0..40));
    let line = "reconstruct hits.csv --detector cms-pixel --backend cpu --threads 1 --set doublets.min_pt=10 -o out";
    let reconstruct = |rows: &[Row]| {
        shell.write("hits.csv", &csv_of(rows));
        let ran = shell.run_with(&[], line);
        (ran.status, ran.err, contents(&shell.path("out")))
    };
    let (status, messages, expected) = reconstruct(&rows);
    assert!(status == Some(0) && !messages.contains(READ_WHOLE) && messages.contains("first result"), "{messages}");

    rows.rotate_left(1);
    let (status, messages, files) = reconstruct(&rows);
    assert!(status == Some(0) && messages.contains(READ_WHOLE) && files == expected, "{messages}");

    rows.rotate_right(1);
    rows.last_mut().unwrap().position[0] = 5000.0;
    let (status, messages, files) = reconstruct(&rows);
    assert!(status == Some(2) && messages.contains(&format!("hits.csv:{}:", rows.len() + 1)), "{messages}");
    assert!(files == expected);
}

#[test]
fn a_failure_to_write_the_last_file_leaves_the_earlier_results() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 1 -o sim");
    let expected = contents(&shell.path("sim"));
    std::fs::create_dir(shell.path("sim/run.json.partial")).unwrap();
    let ran = shell.run_with(&[], "simulate --scenario muons --events 2 --format csv -o sim");
    assert!(ran.status == Some(1) && ran.err.contains("cannot write sim/run.json"), "{}", ran.err);
    std::fs::remove_dir(shell.path("sim/run.json.partial")).unwrap();
    assert!(contents(&shell.path("sim")) == expected);
}

#[test]
fn rows_that_go_missing_are_noticed() {
    let (shell, line) = (Shell::new(), "reconstruct hits.csv --detector cms-pixel --ignore-column note -o out");
    shell.write("hits.csv", "x,y,z,note\n29,0,0,\"two\nlines\"\n\n29,0,1,\"open\n29,0,2,\n");
    shell.refused(line, &["hits.csv:5:", "quote"]);
    shell.write("hits.csv", "x,y,z,note\n29,0,0,\"two\nlines\"");
    shell.ok(line);

    shell.ok("simulate --scenario muons --events 3 --format csv -o sim");
    let hits = shell.read("sim/hits.csv");
    shell.write("sim/hits.csv", hits.split_once("\n2,").unwrap().0);
    let messages = shell.run_with(&[], "reconstruct sim --backend cpu -o out").err;
    assert!(messages.contains("1 of 3 events have no hit"), "{messages}");
}

#[test]
fn doublets_get_the_same_labels_from_a_streamed_truth_and_a_whole_one() {
    let shell = Shell::new();
    shell.ok("simulate --scenario muons --events 4 --format csv -o sim");
    let truth = shell.read("sim/truth.csv");
    let (header, rows) = truth.split_once('\n').unwrap();
    let line = "reconstruct sim --backend cpu --keep doublets --format csv -o out";
    let reconstruct = |rows: &[&str]| {
        shell.write("sim/truth.csv", &format!("{header}\n{}\n", rows.join("\n")));
        let ran = shell.run_with(&[], line);
        assert_eq!(ran.status, Some(0), "{}", ran.err);
        (ran.err.contains(READ_WHOLE), shell.read("out/doublets.csv"))
    };
    // One event has no label at all.
    let mut rows: Vec<_> = rows.lines().filter(|row| !row.starts_with("2,")).collect();
    let (is_whole, expected) = reconstruct(&rows);
    let has_true = |event| expected.lines().any(|row| row.starts_with(event) && row.ends_with(",1"));
    assert!(!is_whole && ["0,", "1,", "2,", "3,"].map(has_true) == [true, true, false, true]);
    rows.rotate_left(1);
    assert!(reconstruct(&rows) == (true, expected));

    rows.rotate_right(1);
    let others = rows[0].splitn(3, ',').nth(2).unwrap();
    for (label, cause) in [("3,99999", "no hit 99999"), ("7,0", "no hits")] {
        shell.write("sim/truth.csv", &format!("{header}\n{}\n{label},{others}\n", rows.join("\n")));
        shell.refused(line, &[&format!("truth.csv:{}:", rows.len() + 2), cause]);
    }
}

#[test]
fn parquet_files_do_not_depend_on_threads_or_batches_and_are_streamed() {
    let shell = Shell::new();
    for (folder, options) in [("a", "--threads 1"), ("b", "--threads 3 --batch 5")] {
        shell.ok(&format!("simulate --events 11 {options} -o {folder}/sim"));
        let ran =
            shell.run_with(&[], &format!("reconstruct a/sim --backend cpu --keep doublets {options} -o {folder}/reco"));
        assert!(ran.status == Some(0) && !ran.err.contains(READ_WHOLE), "{}", ran.err);
    }
    for (folder, table) in [("sim", "hits"), ("reco", "doublets")] {
        assert!(contents(&shell.path("a").join(folder)) == contents(&shell.path("b").join(folder)), "{folder}");
        let file = File::open(shell.path(&format!("a/{folder}/{table}.parquet"))).unwrap();
        assert!(SerializedFileReader::new(file).unwrap().num_row_groups() > 1, "{table}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_flat_against_ten_times_the_events() {
    const FEW_EVENTS: usize = 40;
    let (shell, rows) = (Shell::new(), copies(0..10 * FEW_EVENTS as i64));
    let megabytes = |rows: &[Row]| {
        write_parquet(&shell.path("hits.parquet"), rows.chunks(50_000));
        // The submission has a row for every hit, so the writer is tried too.
        let options = "--backend cpu --threads 2 --set doublets.min_pt=50 --submission";
        let ran = shell.run_with(&[], &format!("reconstruct hits.parquet --detector cms-pixel {options} -o out"));
        let told = ran.err.split_once("peak memory ").unwrap_or_else(|| panic!("{}", ran.err)).1;
        told.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let (few, many) = (megabytes(&rows[..rows.len() / 10]), megabytes(&rows));
    // Keeping the hits alone would add 36 bytes for each.
    let kept = 36.0 * 0.9 * rows.len() as f64 / 1e6;
    assert!(many < 1.5 * few && many - few < 0.15 * kept, "{few} MB, and then {many} MB");
}
