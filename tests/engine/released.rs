//! Proves that a shared link keeps its meaning.
//!
//! `tests/links/` keeps links of each format version, with the digest of the run that each gave.
//! The links are compiled in, so that this test also runs in a browser.

use weir::Scenario;

/// Every kept link has to open and give its digest, on every platform.
pub fn check_links() {
    let lines = include_str!("../links/v1.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("//"));
    let mut checked = 0;
    for line in lines {
        let (digest, link) = line.split_once(' ').expect("a line is a digest and a link");
        let report = Scenario::from_link(link)
            .and_then(|scenario| weir::run(&scenario))
            .expect("the link runs");
        assert_eq!(report.digest(), digest, "{link}");
        checked += 1;
    }
    assert!(checked >= 4);
}
