//! Removes types, and turns enums, namespaces and parameter properties into JavaScript.

use std::path::Path;

use oxc::allocator::Allocator;
use oxc::ast::ast::Program;
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::semantic::SemanticBuilder;
use oxc::transformer::{JsxOptions, TransformOptions, Transformer};

use crate::position::LineTable;
use crate::splice::{Origins, Piece, Spliced};
use crate::{Flaw, parse};

pub fn strip<'a>(arena: &'a Allocator, mut program: Program<'a>) -> Result<Spliced, Flaw> {
    let (text, path) = (program.source_text, Path::new("script.ts"));
    let scoping = SemanticBuilder::new_compiler().with_enum_eval(true).build(&program).semantic.into_scoping();

    // Fields are assigned after parameter properties, so that an initializer may read one.
    let mut options = TransformOptions { jsx: JsxOptions::disable(), ..TransformOptions::default() };
    options.assumptions.set_public_class_fields = true;
    options.typescript.remove_class_fields_without_initializer = true;
    let transformed = Transformer::new(arena, path, &options).build_with_scoping(scoping, &mut program);
    if let Some(error) = transformed.diagnostics.errors().next() {
        return Err(parse::flaw(text, error));
    }

    let options = CodegenOptions {
        source_map_path: Some(path.into()),
        comments: CommentOptions::disabled(),
        ..CodegenOptions::default()
    };
    let printed = Codegen::new().with_options(options).build(&program);
    let (mut output, mut input) = (LineTable::new(&printed.code), LineTable::new(text));
    let tokens = printed.map.iter().flat_map(|map| map.get_tokens());
    let pieces = tokens.map(|token| Piece {
        at: output.offset(token.get_dst_line(), token.get_dst_col()),
        from: input.offset(token.get_src_line(), token.get_src_col()),
        length: 0,
    });
    let origins = Origins(pieces.collect());
    Ok(Spliced { text: printed.code, origins })
}
