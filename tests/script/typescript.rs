//! Types are removed and never checked.

use super::*;

#[test]
fn types_are_removed() {
    assert_values(&[
        ("const n: string = 1 as any; n!", json!(1)),
        ("type A = { n: number }; interface B extends A {}; declare const gone: B; typeof gone", json!("undefined")),
        ("function f(a: number): number; function f(a: any, b?: any) { return a }; f(3)", json!(3)),
        ("const id = <T,>(x: T) => x; id<number>(<any>4)", json!(4)),
        ("import type { A } from 'nowhere'; import { type B, sum } from 'lodash'; sum([1, 2] as A & B)", json!(3)),
        ("import { AxiosResponse } from 'axios'; let r: AxiosResponse | null = null; r", json!(null)),
        ("import _ = require('lodash'); _.max([1, 5])", json!(5)),
        ("interface Out { n: number }\nasync function main(): Promise<Out> { return { n: 1 } }", json!({"n": 1})),
        ("async function (): Promise<number> { return 1 }", json!(1)),
    ]);
}

#[test]
fn what_has_a_value_is_kept() {
    assert_values(&[
        ("enum E { A, B = 4, C, D = 'd' }; [E.C, E[4], E.D]", json!([5, "B", "d"])),
        ("const enum E { A = 1 << 2, B = A | 1 }; E.B", json!(5)),
        ("namespace N { export const a = 1 }; N.a", json!(1)),
        ("class P { twice = this.n * 2; constructor(public n: number) {} }; new P(2).twice", json!(4)),
        ("class P { private n = 1; readonly m = 2 }; new P()", json!({"n": 1, "m": 2})),
        ("class P { #n: number = 1; static s: number = 2; get n() { return this.#n } }; new P().n + P.s", json!(3)),
    ]);
}

#[test]
fn type_arguments_are_told_from_comparisons() {
    assert_values(&[
        ("new Set<string>(['a'])", json!(["a"])),
        ("new Map<string, number>([['a', 1]])", json!({"a": 1})),
        ("[1, 2].map<number>((n) => n * 2)", json!([2, 4])),
        ("await fx.echo<any>({ a: 1 })", json!({"a": 1})),
        ("const a = 1, number = 2; a<number>(0)", json!(true)),
        ("```ts\nArray.of<Date>(1)\n```", json!([1])),
    ]);
}

#[test]
fn errors_are_where_they_were_sent() {
    let code = "enum Kind {\n  A,\n  B,\n}\ninterface Row {\n  n: number\n}\n\n\
        function read(row: Row): number { const é = '😀'; return (row as any).deep.n }\nread({ n: 1 })";
    let error = shared().error(code);
    assert_eq!(position(&error), (9, 76));
    assert_contains(text(&error["stack"]), "at read (script:9:76)\n    at script:10:1");

    assert_eq!(position(&shared().error("type A = 1\nconst a: A = 1\nconst b: = 2")), (3, 10));
    assert_eq!(shared().error("type A = 1\n\nlet a: A\nlet a: A")["line"], 4);
}
