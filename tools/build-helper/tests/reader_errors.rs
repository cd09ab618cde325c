//! What the TableGen reader says about mistakes, and that it stops at its limits.

use std::path::Path;

use rvjit_build::Diagnostics;
use rvjit_build::tablegen::Reader;

#[track_caller]
fn errors(text: &str) -> Diagnostics {
    match Reader::new().text("test.td", text).read().records {
        Ok(_) => panic!("accepted: {text}"),
        Err(errors) => errors,
    }
}

/// In each case `^` stands just before the place that the one error must point to.
#[test]
fn each_mistake_gives_one_error_at_its_place() {
    let cases = [
        ("def A ^@;", "unexpected character `@`"),
        ("def A { string S = ^\"open; }", "no closing `\"`"),
        (r#"def A { string S = "a^\qb"; }"#, "unknown escape"),
        ("def A { code C = ^[{ open; }", "no closing `}]`"),
        ("^/* open /* inner */", "no closing `*/`"),
        ("defvar N = ^99999999999999999999;", "does not fit in 64 bits"),
        ("defvar N = ^0b102;", "not a number in base 2"),
        ("defvar N = ^!ad(1, 2);", "did you mean `!add`?"),
        ("^#ifdef X", "no `#endif`"),
        ("^#endif", "no `#ifdef`"),
        ("#define X ^1", "macros have no value"),
        ("^include \"absent.td\"", "cannot find `absent.td`"),
        ("^clas A;", "did you mean `class`?"),
        ("def A ^{ int N = 1;", "never closed"),
        ("def A { int N = 1 ^}", "expected `;`, found `}`"),
        ("def A { int ^code; }", "found the keyword `code`"),
        ("class Shape; def A : ^Shap;", "did you mean `Shape`?"),
        ("def Square; defvar S = ^square;", "did you mean `Square`?"),
        ("class C { int Size; } def A : C { let ^Sise = 1; }", "did you mean `Size`?"),
        ("class C { int Size; } def A : C { ^Size = 1; }", "write `let Size`"),
        ("class C { int Size; } let ^Sise = 1 in def A : C;", "did you mean `Size`?"),
        ("class C { int Size; } let Size = 1 in { def A ^= C; }", "expected `;` or `{`"),
        ("class B; class C { int Size; } let Size = 1 in class A : B ^C;", "expected `;` or `{`"),
        ("def A { int Size = 1; } defvar S = A.^Sise;", "did you mean `Size`?"),
        ("class C<int width>; def A : C<^widht = 1>;", "did you mean `width`?"),
        ("class C<int a, int b>; def A : ^C<1>;", "`C` needs a value for `b`"),
        ("class C<int a>; def A : C<1, ^2>;", "too many arguments: `C` takes 1"),
        ("class C<int a>; def A : C<1, ^a = 2>;", "`a` is given twice"),
        ("class C<int a>; def A : C<^\"x\">;", "argument `a` of `C` has type `int`"),
        ("multiclass M { def a; } def A : ^M;", "use it with `defm`"),
        ("class C; defm A : ^C;", "use it with `def`"),
        ("def A; ^def A;", "`A` is defined twice"),
        ("class C { int N; } class ^C;", "class `C` is defined twice"),
        ("defvar V = 1; defvar ^V = 2;", "already defined"),
        ("class A; class B : A; class A : ^B;", "cannot derive from itself"),
        ("class C; def A : C, ^C;", "already derives from `C`"),
        ("foreach i = 0-1 in ^class C;", "cannot be inside"),
        ("def A { bits<3> B = ^8; }", "8 does not fit in `bits<3>`"),
        ("class C<bits<3> b> { bits<3> B = b; } def A : C<^9>;", "9 does not fit in `bits<3>`"),
        ("def A { bits<3> B = ^0b10; }", "has type `bits<3>`, but `{ 1, 0 }` has type `bits<2>`"),
        ("def A { bits<3> B; let ^B{3} = 1; }", "no bit 3"),
        ("def A { bits<3> B; let ^B{1, 1} = 0; }", "set twice"),
        ("def A { int N = ^N; }", "assigned to itself"),
        ("def A { int M; int N = ^M; }", "`M` is unset, or depends on itself"),
        ("def A { int N = ^[1, 2][2]; }", "index 2 is outside a list of 2 elements"),
        ("class F<int i> { int R = ^[1][i]; } def A { int N = F<1>.R; }", "index 1 is outside"),
        ("defvar L = ^[1, \"a\"];", "differ in type"),
        ("defvar D = (^1 2);", "operator must be a record"),
        ("defvar N = !add(1, ^\"a\");", "`!add` needs an integer"),
        ("defvar N = ^!sub(1);", "`!sub` takes 2 operands, not 1"),
        ("defvar N = ^!div(1, 0);", "cannot divide 1 by 0"),
        ("defvar N = ^!div(-9223372036854775808, -1);", "cannot divide"),
        ("defvar N = ^!shl(1, 64);", "cannot shift by 64"),
        ("defvar N = ^!logtwo(0);", "no logarithm"),
        ("defvar N = ^!head([]<int>);", "empty list"),
        ("defvar N = ^!range(0, 1, 0);", "step"),
        ("defvar N = ^!cond(0 : 1);", "no condition"),
        ("defvar S = ^!substr(\"µ\", 1);", "inside a character"),
        ("defvar S = ^!subst(\"\", \"a\", \"b\");", "empty string"),
        ("defvar B = ^!match(\"a\", \"(\");", "not a regular expression"),
        ("def a; def b; defvar D = ^!con((a), (b));", "equal operators"),
        ("def a; defvar N = ^!getdagarg<int>((a 1:$left), \"lift\");", "did you mean `left`?"),
        ("class C; def Near : C; def A { C X = ^!cast<C>(\"Naer\"); }", "did you mean `Near`?"),
        ("class C; def B; def A { C X = ^!cast<C>(\"B\"); }", "does not derive from `C`"),
        ("class C; defset list<C> S = { ^def A; }", "does not derive from `C`"),
        (
            "class C<int n> { assert ^!lt(n, 2), \"n is \" # n; } def A : C<2>;",
            "assertion failed: n is 2",
        ),
        ("def A { ^if 1 then int N; }", "`!if`"),
    ];
    for (marked, expected) in cases {
        let found = errors(&marked.replace('^', ""));
        assert!(found.len() == 1 && found.to_string().contains(expected), "{marked}\n{found}");
        let column = found.iter().next().unwrap().location().unwrap().column();
        assert_eq!(column - 1, marked.find('^').unwrap(), "{marked}\n{found}");
    }
}

#[test]
fn an_error_shows_the_defms_and_includes_that_led_to_it() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("chain");
    std::fs::create_dir_all(&root).unwrap();
    let inner = "multiclass Inner<int n> {
  def _a { int N = !div(1, n); }
}
multiclass Outer<int n> {
  defm _b : Inner<n>;
}
defm X : Outer<0>;";
    std::fs::write(root.join("inner.td"), inner).unwrap();
    let reading = Reader::new().text(root.join("top.td"), "\ninclude \"inner.td\"").read();
    let shown = reading.records.err().unwrap().to_string();
    let expected = "\
error: cannot divide 1 by 0
 --> inner.td:2:20
  |
2 |   def _a { int N = !div(1, n); }
  |                    ^^^^^^^^^^
  |
  = note: included from top.td:2:1
note: expanded from here
 --> inner.td:5:13
  |
5 |   defm _b : Inner<n>;
  |             ^^^^^^^^
note: expanded from here
 --> inner.td:7:10
  |
7 | defm X : Outer<0>;
  |          ^^^^^^^^";
    assert_eq!(shown.replace(&root.join("").display().to_string(), ""), expected);
}

#[test]
fn one_run_finds_every_mistake_and_none_of_their_consequences() {
    let found = errors(
        "class Good { int N = 0; }
        class Broken : Missing { int M; }
        def UsesBroken : Broken { let M = 1; }
        def First : Good { let X = 1; let Y = 2; }
        def UsesFirst { Good G = First; }
        def NoSemicolon : Good
        defm Many : Absent<1>;
        def UsesMany { Good G = Many_a; }
        foreach i = 0-9 in def R # i : Good { let N = \"text\"; }
        def UsesLoop { Good G = R3; }
        let N = 1 in { def Inside : God; def Fine : Good; }
        }
        def Last : Good { let N = Fine; }",
    );
    let lines: Vec<_> = found.iter().map(|error| error.location().unwrap().line()).collect();
    assert_eq!(lines, [2, 4, 4, 7, 7, 9, 11, 12, 13], "{found}");
}

#[test]
fn include_cycles_and_explosions_are_refused() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cycles");
    std::fs::create_dir_all(&root).unwrap();
    let write = |name: &str, text: &str| std::fs::write(root.join(name), text).unwrap();
    let refusal =
        |name| Reader::new().file(root.join(name)).read().records.err().unwrap().to_string();
    write("a.td", r#"include "b.td""#);
    write("b.td", r#"include "../cycles/a.td""#);
    assert!(refusal("a.td").contains("a.td includes itself"));
    for level in 0..120 {
        write(&format!("{level}.td"), &format!("include \"{}.td\"\n", level + 1).repeat(2));
    }
    write("120.td", "");
    assert!(refusal("0.td").contains("too many nested includes"));
    assert!(refusal("60.td").contains("too many includes"));
}

/// `defvar v0 = first;`, then each of `count` variables made from the one before, written `@`.
fn chain(first: &str, next: &str, count: usize) -> String {
    let step = |n: usize| format!("defvar v{} = {};\n", n + 1, next.replace('@', &format!("v{n}")));
    format!("def op; defvar v0 = {first};\n{}", (0..count).map(step).collect::<String>())
}

#[test]
fn runaway_input_meets_a_limit() {
    let doubling: String = (0..40)
        .map(|n| format!("multiclass M{} {{ defm a : M{n}; defm b : M{n}; }}\n", n + 1))
        .collect();
    let cases = [
        (
            "class R<int n> { int V = R<!add(n, 1)>.V; } defvar V = R<0>.V;".into(),
            "class instances",
        ),
        ("class R<int n> { int V = R<n>.V; } defvar V = R<0>.V;".into(), "class instances"),
        ("foreach i = 0...9223372036854775807 in def;".into(), "elements in a range"),
        (
            "defvar L = !range(-9223372036854775808, 9223372036854775807);".into(),
            "elements in a range",
        ),
        ("defvar L = !listsplat(0, 1000000000000);".into(), "elements"),
        ("def A { bits<4000000000> B; }".into(), "bits"),
        ("foreach i = 0-99999 in foreach j = 0-99999 in {}".into(), "steps"),
        ("foreach i = 0-99999 in foreach j = 0-99999 in def;".into(), "records"),
        (format!("multiclass M0 {{ def x; }}\n{doubling}"), "steps"),
        (format!("defvar L = {};", "[".repeat(100_000)), "levels of nesting"),
        (format!("defvar S = {}1;", "\"a\" # ".repeat(100_000)), "levels of nesting"),
        (format!("def A {{ {}", "list<".repeat(100_000)), "levels of nesting"),
        ("if 1 then ".repeat(100_000), "levels of nesting"),
        (chain("(op)", "(op @)", 1000), "levels of nesting"),
        (chain("(op)", "(op @, @)", 64), "parts in one value"),
        (chain("\"ab\"", "!strconcat(@, @)", 64), "bytes in a string"),
        (chain("[1]", "!listconcat(@, @)", 64), "elements"),
        (chain("0b1", "{@, @}", 64), "bits"),
    ];
    for (text, what) in cases {
        let found = errors(&text);
        let message = found.iter().last().unwrap().message();
        assert!(message.starts_with(&format!("too many {what}")), "{text:.80}: {message}");
        assert!(found.to_string().len() < 20_000, "{text:.80}");
    }
}

#[test]
fn the_deepest_values_allowed_are_safe_on_a_small_stack() {
    let text = chain("(op)", "(op @)", 498) + "def A { dag D = v498; }";
    let records = Reader::new().text("test.td", text).read().records.unwrap();
    assert_eq!(
        records.require("A").unwrap().dag("D").unwrap().to_string().matches("op").count(),
        499
    );
    records.write_json(&mut Vec::new()).unwrap();

    let nested = format!("{}R<!add(n, 1)>.V{}", "!not(".repeat(400), ")".repeat(400));
    let found = errors(&format!("class R<int n> {{ int V = {nested}; }} defvar V = R<0>.V;"));
    assert!(found.to_string().contains("too many nested evaluations"));
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    let found = errors("foreach i = 0-99999 in assert 0, \"number \" # i;");
    assert!(found.len() <= 101 && found.to_string().contains("more errors are not shown"));
}
