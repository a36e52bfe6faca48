//! `localeCompare` for ASCII text in the default locale, without a trip to the host. Sorts call it in their inner loop.

use std::cmp::Ordering;
use std::ffi::c_int;

use javy::quickjs::{Ctx, Function, Object, Result, Value, qjs};

use crate::quickjs::{raw, returned};

/// CLDR's root order. The other control characters are ignorable, and are left to the host.
const ORDER: &[u8] = b"\t\n\x0b\x0c\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";

/// Each byte's place in `ORDER` from 1, whatever its case, or 0.
const RANKS: [u8; 256] = {
    let (mut ranks, mut index) = ([0; 256], 0);
    while index < ORDER.len() {
        ranks[ORDER[index] as usize] = index as u8 + 1;
        ranks[ORDER[index].to_ascii_uppercase() as usize] = index as u8 + 1;
        index += 1;
    }
    ranks
};

pub fn add(natives: &Object) -> Result<()> {
    define!(natives, { "localeComparer" => locale_comparer })
}

fn locale_comparer<'js>(ctx: Ctx<'js>, general: Function<'js>) -> Result<Value<'js>> {
    // SAFETY: QuickJS takes its own reference to the one data value, and returns a new function.
    unsafe { returned(&ctx, qjs::JS_NewCFunctionData(raw(&ctx), Some(locale_compare), 1, 0, 1, &mut general.as_raw())) }
}

unsafe extern "C" fn locale_compare(
    ctx: *mut qjs::JSContext,
    this: qjs::JSValue,
    count: c_int,
    arguments: *mut qjs::JSValue,
    _: c_int,
    general: *mut qjs::JSValue,
) -> qjs::JSValue {
    // SAFETY: QuickJS lends `count` arguments and the data value. Each C string is read before it is freed.
    unsafe {
        if count == 1 && qjs::JS_IsString(this) && qjs::JS_IsString(*arguments) {
            let texts = [this, *arguments].map(|string| {
                let mut length = 0;
                let text = qjs::JS_ToCStringLen2(ctx, &mut length, string, false);
                (!text.is_null()).then(|| std::slice::from_raw_parts(text.cast::<u8>(), length as _))
            });
            let order = texts[0].zip(texts[1]).map(|(left, right)| compare(left, right));
            texts.iter().flatten().for_each(|text| qjs::JS_FreeCString(ctx, text.as_ptr().cast()));
            match order {
                Some(Some(order)) => return qjs::JS_MKVAL(qjs::JS_TAG_INT, order as i32),
                Some(None) => {}
                None => return qjs::JS_EXCEPTION,
            }
        }
        qjs::JS_Call(ctx, *general, this, count, arguments)
    }
}

fn compare(left: &[u8], right: &[u8]) -> Option<Ordering> {
    let rank = |byte: &u8| RANKS[usize::from(*byte)];
    let is_simple = left.iter().chain(right).all(|byte| rank(byte) != 0);
    // Between texts that differ only in case, lower case comes first: the reverse of ASCII's order.
    is_simple.then(|| left.iter().map(rank).cmp(right.iter().map(rank)).then_with(|| right.cmp(left)))
}
