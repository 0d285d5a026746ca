//! What users see when they compile: each refusal, and no warning for correct code.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

#[path = "ui/accepted/lint_free.rs"]
mod lint_free;

#[test]
fn refusals_point_at_the_mistake_and_name_the_remedy() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
