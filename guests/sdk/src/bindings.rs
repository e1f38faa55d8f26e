//! The generated bindings: a module for each world, so that a component exports only the phases
//! that it names.

#![allow(missing_docs)]

pub mod described {
    wit_bindgen::generate!({
        path: "wit",
        world: "described",
        ownership: Borrowing { duplicate_if_necessary: true },
        pub_export_macro: true,
        export_macro_name: "described",
    });
}

macro_rules! phase {
    ($module:ident, $world:literal, $export:literal) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "wit",
                world: $world,
                ownership: Borrowing { duplicate_if_necessary: true },
                pub_export_macro: true,
                export_macro_name: $export,
                with: {
                    "mrhost:job/blocks@0.1.0": crate::bindings::blocks,
                    "mrhost:job/host@0.1.0": crate::bindings::host,
                },
            });
        }
    };
}

phase!(mapper, "mapping", "mapper");
phase!(combiner, "combining", "combiner");
phase!(reducer, "reducing", "reducer");

pub use described::mrhost::job::{blocks, host, plans};
