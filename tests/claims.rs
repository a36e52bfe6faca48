//! The security page names only tests that exist.

use std::fs::read_to_string;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The names of the tests in a file.
fn tests_in(source: &str) -> impl Iterator<Item = &str> {
    let marked = ["#[test]", "#[tokio::test"].into_iter().flat_map(|attribute| source.split(attribute).skip(1));
    marked.filter_map(|rest| Some(rest.split_once("fn ")?.1.split_once('(')?.0))
}

#[test]
fn each_test_that_the_security_page_names_exists() {
    let docs = Path::new(ROOT).join("docs");
    let page = read_to_string(docs.join("security.md")).unwrap();
    // A test is named as a link to its file: [name](../path.rs).
    let links = page.split('[').filter_map(|rest| rest.split_once(')')?.0.split_once("]("));
    let named: Vec<_> = links.filter(|(name, file)| file.ends_with(".rs") && !name.ends_with(".rs")).collect();
    assert!(named.len() > 40, "only {} tests were found on the page", named.len());
    for (name, file) in named {
        let source = read_to_string(docs.join(file)).unwrap_or_else(|error| panic!("{file}: {error}"));
        assert!(tests_in(&source).any(|test| test == name), "{file} has no test named {name}");
    }
}
