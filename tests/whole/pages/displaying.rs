use super::{Browser, SMALL, SMALL_TPC};
use crate::common::{Shell, read_csv};

/// Waits until no view has anything left to draw.
const SETTLE: &str = "await new Promise(async (done) => {
    const { views } = await sceneReady;
    do await new Promise(requestAnimationFrame); while (views.some((view) => view.isMoving || view.request));
    done();
})";

fn open(browser: &mut Browser, shell: &Shell, arguments: &str) {
    shell.ok(&format!("display {arguments} -o event.html"));
    browser.open(&shell.path("event.html"));
    browser.eval("void (window.scene = await sceneReady)");
}

/// How many pixels of a view have the blue of tracks, and how many are lit at all.
fn pixels(browser: &mut Browser, view: usize) -> [f64; 2] {
    browser.eval(SETTLE);
    let all = format!("scene.views[{view}].raster.pixels");
    ["(pixel >> 16 & 255) > (pixel & 255) + 45", "(pixel >> 16 & 255) > 40"]
        .map(|test| browser.number(&format!("{all}.filter((pixel) => {test}).length")))
}

fn count(browser: &mut Browser, kind: &str) -> usize {
    browser.texts(&format!("#count-{kind}"))[0].parse().unwrap()
}

#[test]
fn an_event_is_drawn_zoomed_filtered_and_picked() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    // Loose cuts make fakes, and the high threshold loses particles.
    let faults = "--set collisions.pileup=60 --set doublets.min_pt=1.5 --chain ca-patatrack";
    shell.ok(&format!("run --events 1 --first-event 5 --backend cpu --format csv {faults} -o out"));
    let figures = shell.json("evaluate out/sim out/reco --json --no-report");
    let part = |name: &str, part: &str| figures["details"][name][part].as_u64().unwrap() as usize;
    let tracks = read_csv(&shell.path("out/reco/tracks.csv"));
    open(&mut browser, &shell, "out");
    let [matched, duplicate, fake, missed] =
        ["matched", "duplicate", "fake", "missed"].map(|kind| count(&mut browser, kind));
    assert_eq!(
        [matched + duplicate + fake, duplicate, fake],
        [tracks.len(), part("duplicate", "numerator"), part("fake", "numerator")]
    );
    assert_eq!(missed, part("efficiency_4_layers", "denominator") - part("efficiency_4_layers", "numerator"));
    assert!(fake > 0 && missed > 0 && browser.texts("h1") == ["cms-pixel, event 5"]);
    let drawn = [0, 1, 2].map(|view| pixels(&mut browser, view));
    assert!(drawn.iter().all(|[blue, _]| *blue > 2000.0), "{drawn:?}");

    let middle = browser.middle_of("#space canvas");
    browser.drag(middle, [middle[0] + 60.0, middle[1]]);
    assert!(
        pixels(&mut browser, 1) != drawn[1] && browser.number("scene.views[1].camera.yaw - SpaceCamera.START[0]") > 0.1
    );
    let middle = browser.middle_of("#xy canvas");
    let (aim, under) = (
        [middle[0] + 50.0, middle[1]],
        "((camera) => camera.toPlane(camera.width / 2 + 50, 0)[0])(scene.views[0].camera)",
    );
    let before = browser.number(under);
    browser.scroll(aim, -1000.0);
    assert!(pixels(&mut browser, 0) != drawn[0] && browser.number("scene.views[0].camera.zoom") > 5.0);
    assert!((browser.number(under) - before).abs() < 1.0);
    browser.click("#xy .reset");
    assert_eq!(pixels(&mut browser, 0), drawn[0]);

    browser.type_into("#min-pt", "5");
    let hard: Vec<_> = tracks.iter().filter(|track| track["pt"].parse::<f32>().unwrap() >= 5.0).collect();
    assert_eq!(
        ["matched", "duplicate", "fake"].map(|kind| count(&mut browser, kind)).iter().sum::<usize>(),
        hard.len()
    );
    assert!(!hard.is_empty() && pixels(&mut browser, 0)[0] < drawn[0][0] / 2.0);
    browser.click("#show-matched");
    browser.click("#show-duplicate");
    assert_eq!(pixels(&mut browser, 0)[0], 0.0);
    browser.click("#show-matched");

    // A click where the files put a matched track's outermost hit picks a track with that hit.
    let id = browser.eval("String(scene.event.tracks.id[scene.lines.find((line) => line.kind == 'matched').track])");
    let (hits, lists) = (read_csv(&shell.path("out/sim/hits.csv")), read_csv(&shell.path("out/reco/track_hits.csv")));
    let hits_of = |id: &str| {
        lists.iter().filter(|row| row["track_id"] == id).map(|row| row["hit_id"].clone()).collect::<Vec<_>>()
    };
    let track_hits = hits_of(id.as_str().unwrap());
    let last = hits.iter().find(|hit| Some(&hit["hit_id"]) == track_hits.last()).unwrap();
    let scale = browser.number("scene.views[0].camera.scale");
    let [x, y] = ["x", "y"].map(|axis| scale * last[axis].parse::<f64>().unwrap());
    browser.drag([middle[0] + x, middle[1] - y], [middle[0] + x, middle[1] - y]);
    assert!(browser.texts("#details h2")[0].starts_with("Track "));
    browser.type_into("#find-id", id.as_str().unwrap());
    browser.click("#find button");
    assert_eq!(browser.texts("#details h2")[0], format!("Track {}: matched", id.as_str().unwrap()));
    assert_eq!(browser.texts("#picked-hits tr:not(.lacking) td:first-child"), track_hits);
    let truth = read_csv(&shell.path("out/sim/truth.csv"));
    let maker = &truth.iter().find(|row| row["hit_id"] == last["hit_id"]).unwrap()["particle_id"];
    assert!(browser.texts("#picked-hits td:last-child")[track_hits.len() - 1].contains(maker));

    assert!(browser.download("#rz .save").1.starts_with(b"\x89PNG"));
    browser.assert_quiet();
}

#[test]
fn planes_are_drawn_and_a_picked_track_shows_its_slopes() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    for (detector, has_momentum) in [("telescope", false), ("spectrometer", true)] {
        shell.ok(&format!("run --detector {detector} --events 1 --backend cpu --no-report -o {detector}"));
        open(&mut browser, &shell, detector);
        assert!(count(&mut browser, "matched") > 0 && pixels(&mut browser, 2)[0] > 200.0, "{detector}");
        browser.eval("scene.pick(scene.lines.filter((line) => line.kind == 'matched').sort((a, b) => b.hits.length - a.hits.length)[0])");
        let [names, fitted] = [1, 2].map(|column| browser.texts(&format!("#parameters td:nth-child({column})")));
        assert_eq!(names[..3], ["p [GeV]", "tx", "ty"]);
        assert_eq!(
            Vec::from_iter(fitted[..3].iter().map(|text| text.parse::<f64>().is_ok())),
            [has_momentum, true, true]
        );
        assert!(!fitted.concat().contains("NaN"), "{fitted:?}");
        browser.assert_quiet();
    }
}

#[test]
fn a_tpc_is_drawn_and_so_are_hits_without_truth_or_tracks() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    shell.ok(&format!("run {SMALL_TPC} -o tpc"));
    open(&mut browser, &shell, "tpc");
    assert!(count(&mut browser, "matched") > 100 && pixels(&mut browser, 2)[0] > 2000.0);
    // A view whose frames take long is thinned while it moves, and whole again at rest.
    let at_rest = pixels(&mut browser, 0);
    let moving = "((view) => {
        let drawn;
        view.raster.dots = (_, count) => (drawn = count);
        Object.assign(view, { fullFrameMs: 10 * FRAME_BUDGET_MS, isMoving: true }).draw();
        delete view.raster.dots;
        view.moved();
        return drawn;
    })(scene.views[0])";
    assert_eq!(browser.number(moving), (browser.number("scene.event.hits.id.length") / 10.0).ceil());
    assert_eq!(pixels(&mut browser, 0), at_rest);
    // The lines are arcs through a few clusters. The others lie on them only if the sectors are turned rightly.
    let strays =
        "scene.lines.filter((line) => line.kind == 'matched' && line.pt > 1).flatMap((line) => line.hits.map((hit) => {
        const [first, last] = [line.hits[0], line.hits.at(-1)].map((index) => positionOf(scene.event, index));
        const position = positionOf(scene.event, hit);
        return across(first, position) + across(position, last) - across(first, last);
    }))";
    assert!((0.1..20.0).contains(&browser.number(&format!("Math.max(...{strays})"))));

    shell.ok(&format!("run {SMALL} -o out"));
    shell.write("bare/hits.csv", &shell.read("out/sim/hits.csv"));
    let cases = [
        ("out/sim --event 2", &["particle", "other"][..]),
        ("bare out/reco", &["track"]),
        ("bare out/reco/track_hits.csv --detector cms-pixel", &["track"]),
        ("bare --detector cms-pixel", &[]),
    ];
    for (arguments, kinds) in cases {
        open(&mut browser, &shell, arguments);
        assert_eq!(browser.eval("scene.kinds"), serde_json::json!(kinds));
        assert!(
            kinds.iter().all(|kind| count(&mut browser, kind) > 20) && pixels(&mut browser, 0)[1] > 5000.0,
            "{arguments}"
        );
        browser.eval("scene.pick(scene.lines[0])");
        assert_eq!(browser.texts("#picked-hits td").is_empty(), kinds.is_empty());
        browser.eval(SETTLE);
        browser.assert_quiet();
    }
    shell.refused("display out --event 9", &["no event 9"]);
    shell.refused("display bare", &["--detector"]);
    shell.refused("display gone", &["gone", "no such file"]);
}

#[test]
fn fakes_are_listed_named_and_easy_to_pick() {
    let (Some(mut browser), shell) = (Browser::start(), Shell::new()) else { return };
    shell.ok("run --events 1 --set collisions.pileup=100 --backend cpu --no-report -o out");
    open(&mut browser, &shell, "out");
    let drawn = pixels(&mut browser, 0);
    let fakes = count(&mut browser, "fake");
    assert!(fakes > 5 && browser.texts("#list-fake button").len() == fakes);
    let rare_picks = browser.number(
        "scene.lines.filter((line) => line.kind == 'fake').filter((line) => {
            const view = scene.views[0], at = [];
            const middle = 2 * (view.camera.project(line.path, at) >> 1);
            return view.lineAt(at[middle] + 2, at[middle + 1]).kind != 'matched';
        }).length",
    );
    assert_eq!(rare_picks, fakes as f64);

    browser.click("#list-fake summary");
    browser.click("#list-fake button");
    assert!(browser.texts("#details h2")[0].ends_with("fake"));
    let middle = browser.middle_of("#xy canvas");
    browser.mouse("mouseMoved", [middle[0] + 20.0, middle[1]]);
    browser.eval("await new Promise((done) => { const look = () => byId('hover').hidden ? setTimeout(look, 20) : done(); look(); })");
    assert!(browser.texts("#hover")[0].contains("GeV"));

    browser.scroll(middle, -500.0);
    browser.type_into("#min-pt", "3");
    browser.click("#reset-all");
    assert_eq!((pixels(&mut browser, 0), count(&mut browser, "fake")), (drawn, fakes));
    browser.assert_quiet();
}
