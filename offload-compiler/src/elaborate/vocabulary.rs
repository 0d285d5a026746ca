//! The methods that the elaborator gives a meaning itself. Those of numbers are in [`crate::builtins`].

/// Of slices, arrays, vectors and `Array`s.
pub const CONTAINER: &[&str] = &[
    "len",
    "is_empty",
    "shape",
    "dim",
    "nrows",
    "ncols",
    "as_slice",
    "as_mut_slice",
    "row",
    "row_mut",
    "get",
    "get_mut",
    "first",
    "last",
    "split_at",
    "split_at_mut",
    "swap",
    "fill",
    "copy_from_slice",
    "reverse",
    "contains",
    "map",
    "push",
    "iter",
    "iter_mut",
    "into_iter",
    "chunks",
    "chunks_mut",
    "chunks_exact",
    "chunks_exact_mut",
    "windows",
];

/// Whether the method `name` of [`CONTAINER`] takes `&mut self`.
pub fn mutates(name: &str) -> bool {
    name.contains("_mut") || ["swap", "fill", "copy_from_slice", "reverse"].contains(&name)
}

/// Those of [`CONTAINER`] that ask only for its shape.
pub const SHAPE: &[&str] = &["len", "is_empty", "shape", "dim", "nrows", "ncols"];

/// Those of [`SHAPE`] that slices and fixed-size arrays have.
pub const LENGTH: &[&str] = &["len", "is_empty"];

/// Those of [`CONTAINER`] that make an iterator.
pub const SOURCES: &[&str] =
    &["iter", "iter_mut", "into_iter", "chunks", "chunks_mut", "chunks_exact", "chunks_exact_mut", "windows"];

/// Of iterators, to iterators, keeping each item's position computable.
pub const INDEXED_ADAPTORS: &[&str] = &["zip", "enumerate", "skip", "take", "rev", "step_by", "copied", "cloned"];

/// Of iterators, to iterators, within a loop's body only.
pub const CLOSURE_ADAPTORS: &[&str] =
    &["map", "filter", "filter_map", "take_while", "skip_while", "flat_map", "flatten", "chain"];

/// Of iterators and ranges, to values.
pub const CONSUMERS: &[&str] = &[
    "sum",
    "product",
    "fold",
    "reduce",
    "any",
    "all",
    "count",
    "min",
    "max",
    "min_by",
    "max_by",
    "min_by_key",
    "max_by_key",
    "for_each",
    "position",
    "find",
    "find_map",
    "next",
    "nth",
    "last",
    "contains",
    "len",
    "is_empty",
];

/// Of `Option`.
pub const OPTION: &[&str] = &[
    "unwrap",
    "expect",
    "unwrap_or",
    "unwrap_or_else",
    "unwrap_or_default",
    "is_some",
    "is_none",
    "is_some_and",
    "is_none_or",
    "map",
    "map_or",
    "map_or_else",
    "and_then",
    "filter",
    "or",
    "or_else",
    "copied",
    "cloned",
];

/// Of `bool` and `Ordering`.
pub const BOOL: &[&str] = &["then", "then_some", "then_with"];

/// Of `std::sync::atomic` values. The last argument or two are orderings.
pub const ATOMIC: &[&str] = &[
    "load",
    "store",
    "swap",
    "fetch_add",
    "fetch_sub",
    "fetch_and",
    "fetch_or",
    "fetch_xor",
    "fetch_min",
    "fetch_max",
    "compare_exchange",
    "compare_exchange_weak",
];

/// Of the `Result` of a `compare_exchange`, which offloaded code holds as a pair: whether it is `Ok`, and the old value.
pub const OUTCOME: &[&str] = &["is_ok", "is_err"];

/// Whether `name` is one of [`ATOMIC`] that changes the value and returns the old one.
pub fn is_atomic_update(name: &str) -> bool {
    ATOMIC.contains(&name) && (name.starts_with("fetch_") || name.starts_with("compare_"))
}
