//! What the linker gathers, and what it refuses.

use crate::link::link;
use crate::source::File;

/// The text of the first kernel, or the message that fails the build.
fn linked(texts: &[(&str, &str)]) -> Result<String, String> {
    let files: Result<Vec<File>, _> = texts.iter().map(|(path, text)| File::parse(path, text)).collect();
    let files = files.map_err(|fault| fault.to_string())?;
    let kernel = link(&files).map_err(|fault| fault.to_string())?.remove(0);
    assert_eq!((kernel.file.folder(), kernel.entry.is_probe), ("stage", false));
    Ok(kernel.wgsl)
}

#[test]
fn a_kernel_gets_only_what_it_uses() {
    let first =
        "#import b.wgsl\n#kernel FIRST\nfn first(row: u32) {\n let large = small(row).wide; // large()\n f(large);\n}";
    let second = "#import b.wgsl\n#kernel SECOND\nfn second(row: u32) { large(); wide(); }";
    let library = "const ONE = 1;\nfn small(x: u32) { switch x { case ONE: {} } }\nfn large() {}\nfn wide() {}";
    let text = linked(&[("stage/a.wgsl", first), ("stage/c.wgsl", second), ("b.wgsl", library)]).unwrap();
    let heads: Vec<&str> = text.lines().filter(|line| line.starts_with(['f', 'c'])).map(|line| &line[..8]).collect();
    assert_eq!(heads, ["fn first", "const ON", "fn small"]);
}

#[test]
fn an_expected_function_comes_from_the_kernel() {
    let kernel = "#import b.wgsl\nfn cost() {}\n#kernel K\nfn k(row: u32) { rank(); }";
    let text = linked(&[("stage/a.wgsl", kernel), ("b.wgsl", "#expects cost\nfn rank() { cost(); }")]).unwrap();
    assert_eq!(text, "fn cost() {}\nfn k(row: u32) { rank(); }\nfn rank() { cost(); }\n");
}

#[test]
fn mistakes_are_named_with_their_line() {
    let calls_rank = "#import b.wgsl\n#kernel K\nfn k() { rank(); }";
    let defines_cost = "#import b.wgsl\nfn cost() {}\n#kernel K\nfn k() { rank(); cost(); }";
    for (kernel, library, message) in [
        ("\n#import c.wgsl", "", "stage/a.wgsl:2: there is no file `c.wgsl`"),
        (
            calls_rank,
            "#import stage/a.wgsl",
            "b.wgsl:1: these files import each other in a cycle: stage/a.wgsl, b.wgsl",
        ),
        (defines_cost, "fn rank() { cost(); }", "b.wgsl:1: `cost` needs `#import stage/a.wgsl`, or `#expects cost`"),
        (defines_cost, "fn rank() {}\nfn cost() {}", "stage/a.wgsl:4: `cost` is in both stage/a.wgsl and b.wgsl"),
        (calls_rank, "#expects cost\nfn rank() { cost(); }", "b.wgsl:2: `cost` is expected"),
        (calls_rank, "fn rank() {}\nfn k() {}", "stage/a.wgsl:3: `k` is in both"),
        (calls_rank, "fn rank() {}\nfn idle() {}", "b.wgsl:2: no kernel uses `idle`"),
        (calls_rank, "\nfn rank() {", "b.wgsl:2: this item does not end"),
        ("#kernel K\nconst A = 1;", "", "stage/a.wgsl:2: kernel `K` must stand before a function"),
        ("#include b.wgsl", "", "stage/a.wgsl:1: expected `#import PATH`"),
    ] {
        let found = linked(&[("stage/a.wgsl", kernel), ("b.wgsl", library)]).unwrap_err();
        assert!(found.starts_with(message), "{found}");
    }
}
