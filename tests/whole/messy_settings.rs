//! TOML as people type it gives the settings of a clean file, or a message that names the cause.

use crate::common::Shell;

#[test]
fn harmless_forms_give_the_same_settings() {
    let shell = Shell::new();
    let settings = |text: &str| {
        shell.write("my.toml", text);
        shell.ok("config --chain my.toml")
    };
    let expected = settings("extends = 'ca'\n[walk]\nmin_hits = 4\n[doublets]\nmin_pt = 2.0\n");
    assert_ne!(expected, settings("extends = 'ca'"));
    assert_eq!(settings("\u{feff}extends = 'ca'\r\n[walk]\r\nmin_hits = 4.0\r\n[doublets]\r\nmin_pt = 2"), expected);
    assert_eq!(
        shell.ok("config ca --set walk.min_hits=4.0 --set doublets.min_pt=2"),
        shell.ok("config ca --set walk.min_hits=4 --set doublets.min_pt=2.0")
    );

    shell.write("base/maps/new.csv", "r,z,br,bz\n0,-600,0,2\n0,600,0,2\n200,-600,0,2\n200,600,0,1.875\n");
    shell
        .write("base/mapped.toml", "extends = 'cms-pixel'\nfield.map = 'maps\\new.csv'\ndefects.dead_modules = [12.0]");
    shell.write("mine.toml", "extends = \"base\\\\mapped.toml\"");
    let detector = shell.ok("config --detector mine.toml");
    assert!(detector.contains("1.875") && detector.contains("[12]"), "{detector}");
}

#[test]
fn the_cause_of_any_other_is_named() {
    let shell = Shell::new();
    let cases = [
        ("doublets.min_pt = 0,5", "decimal point"),
        ("doublets.min_pt = '0,5'", "decimal point"),
        ("doublets.min_pt = '0.5'", "without quotes"),
        ("doublets.min_pt\u{a0}= 0.5", "no-break space"),
        ("beam.x = \u{2212}0.5", "plain minus"),
        ("vertex.method = \u{201c}dbscan\u{201d}", "plain quotes"),
        ("vertex.method = 'DBSCAN'", "lower case"),
        ("vertex.split = True", "lower case"),
        ("walk.Min_Hits = 4", "lower case"),
        ("Walk.min_hits = 4", "lower case"),
        ("walk.min_hits = 4.5", "walk.min_hits"),
        ("field.map = \"C:\\maps\\field.csv\"", "backslash"),
        ("field.map = \"maps\\new.csv\"", "backslash"),
        ("```toml", "backticks"),
        ("doublets.min_pt = '300 MeV'", "plain number"),
        ("[passive]\nmaterial = 0.01", "double brackets"),
        ("beam.chain = 'triplet'", "above the first"),
        ("beam.x = 1\rbeam.y = 1", "LF or CRLF"),
    ];
    for (line, cause) in cases {
        shell.write("my.toml", &format!("# Mine\n{line}\n"));
        shell.refused("run --config my.toml", &["my.toml:2", cause]);
    }
    shell.refused("run --set doublets.min_pt=0,5", &["doublets.min_pt", "decimal point"]);
    shell.refused("run --set vertex.split=False", &["vertex.split", "lower case"]);
    shell.refused("run --set layers.10.sensor=barrel", &["entries 0 to 9"]);
    shell.refused("config my.toml", &["`--detector`"]);
    shell.refused("run --detector CMS-Pixel", &["cms-pixel", "lower case"]);
}
