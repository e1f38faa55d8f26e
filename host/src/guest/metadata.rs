//! The memory that wasmtime takes for an instance without asking its limiter: globals, imports,
//! references to functions, and segments. A plugin can multiply it by instantiating one module often.

use wasmparser::{ElementItems, Parser, Payload, Result};

/// The most that any one of those items takes.
const ITEM_BYTES: u64 = 48;

/// At least what one instance of the heaviest module in a component takes.
pub fn heaviest_module_bytes(wasm: &[u8]) -> Result<u64> {
    let (mut items, mut most) = (0, 0);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            // Modules hold no modules, so each one's sections come together.
            Payload::Version { .. } => items = 0,
            Payload::ImportSection(section) => items += u64::from(section.count()),
            Payload::GlobalSection(section) => items += u64::from(section.count()),
            Payload::ExportSection(section) => items += u64::from(section.count()),
            Payload::DataSection(section) => items += u64::from(section.count()),
            Payload::ElementSection(section) => {
                for segment in section {
                    items += 1 + u64::from(match segment?.items {
                        ElementItems::Functions(functions) => functions.count(),
                        ElementItems::Expressions(_, expressions) => expressions.count(),
                    });
                }
            }
            _ => {}
        }
        most = items.max(most);
    }
    Ok(most * ITEM_BYTES)
}
