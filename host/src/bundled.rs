//! The jobs that ship inside the library.

/// Each bundled job's name and component, in name order.
pub static BUNDLED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// The component of the bundled job called `name`.
pub fn bundled(name: &str) -> Option<&'static [u8]> {
    BUNDLED.iter().find(|(known, _)| *known == name).map(|(_, wasm)| *wasm)
}
