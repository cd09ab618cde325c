//! Writes the C half of each case, and the program that runs them all.

use crate::case::{Case, DATA_BYTES, RECEIVED, SENT, Value};
use crate::generated_side::Entries;
use crate::types::Ty;

/// Generated code calls C, and all the data is written out. Then C calls generated code, likewise.
const DRIVER: &str = r#"
void *memcpy(void *to, const void *from, unsigned long count) {
    for (unsigned long i = 0; i < count; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}
void *memset(void *to, int byte, unsigned long count) {
    for (unsigned long i = 0; i < count; i++) ((volatile char *)to)[i] = byte;
    return to;
}
void scribble(void *value, unsigned long size) { memset(value, 0xee, size); }

static long system_call(long number, long first, long second, long third) {
#ifdef __riscv_32e
    register long n __asm__("t0") = number;
#else
    register long n __asm__("a7") = number;
#endif
    register long a0 __asm__("a0") = first, a1 __asm__("a1") = second, a2 __asm__("a2") = third;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(n), "r"(a1), "r"(a2) : "memory");
    return a0;
}

static void write_out(long at) {
    for (long end = at + USED; at < end;) {
        long written = system_call(64, 1, at, end - at);
        if (written <= 0) system_call(93, 1, 0, 0);
        at += written;
    }
}

void _start(void) {
    for (int direction = 0; direction < 2; direction++) {
        for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
            if (direction == 0) ((void (*)(void *))cases[i].generated_caller)(cases[i].callee);
            else cases[i].caller(cases[i].generated_callee);
        }
        write_out(SENT);
        write_out(RECEIVED);
        memset((void *)RECEIVED, 0, USED);
    }
    system_call(93, 0, 0, 0);
}
"#;

/// A program for `cases`, whose values take `used` bytes. It includes the file `image.bin`.
///
/// Without `in_c`, the generated functions stand in for the C ones, and so call each other.
pub fn program(cases: &[(&Case, Entries)], used: usize, word: usize, in_c: bool) -> String {
    let mut text = format!(
        "#define SENT {SENT}L\n#define RECEIVED {RECEIVED}L\n#define USED {used}L\n\
         __asm__(\".pushsection .image, \\\"awx\\\"\\n.incbin \\\"image.bin\\\"\\n\
         .space {DATA_BYTES}\\n.popsection\");\n\
         __attribute__((noinline)) void scribble(void *value, unsigned long size);\n"
    );
    let mut table = String::new();
    for (number, (case, Entries { caller, callee })) in cases.iter().enumerate() {
        let mut theirs = format!("(void *){callee}, (void (*)(long)){caller}");
        if in_c {
            text += &functions(number, case, word);
            theirs = format!("callee{number}, caller{number}");
        }
        table += &format!("    {{{theirs}, {caller}, {callee}}},\n");
    }
    text += "static const struct {\n    void *callee;\n    void (*caller)(long);\n";
    text + "    long generated_caller, generated_callee;\n} cases[] = {\n"
        + &table
        + "};\n"
        + DRIVER
}

fn functions(number: usize, case: &Case, word: usize) -> String {
    let ty = |value: &Value| format!("t{}", value.offset);
    let sent = |value: &Value| format!("*({} *)(SENT + {})", ty(value), value.offset);
    let receive = |value: &Value, expression: &str| {
        let place = format!("(RECEIVED + {})", value.offset);
        match (value.narrow_integer(word), &value.ty) {
            (Some(_), Ty::Scalar(scalar)) if scalar.size == 4 => {
                format!("    *(long *){place} = (int){expression};\n")
            }
            (Some(_), _) => format!("    *(long *){place} = {expression};\n"),
            (None, _) => format!("    *({} *){place} = {expression};\n", ty(value)),
        }
    };

    let mut text = format!("\n// {case}\n");
    for value in case.values() {
        let (name, size) = (ty(value), value.ty.mask().len());
        text += &format!("typedef {};\n", value.ty.declare(&name));
        text += &format!("_Static_assert(sizeof({name}) == {size}, \"\");\n");
    }
    let (named, unnamed) = case.params.split_at(case.named.unwrap_or(case.params.len()));
    let mut params: Vec<_> = named.iter().map(|it| format!("{} a{}", ty(it), it.offset)).collect();
    params.extend(case.named.map(|_| "...".to_owned()));
    let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
    let result = case.result.as_ref().map_or("void".to_owned(), ty);

    text += &format!("static {result} callee{number}({params}) {{\n");
    text += &format!("    *(void **)(RECEIVED + {}) = __builtin_dwarf_cfa();\n", case.stack_note);
    for value in named {
        text += &receive(value, &format!("a{}", value.offset));
    }
    if let Some(last) = named.last().filter(|_| !unnamed.is_empty()) {
        text += &format!(
            "    __builtin_va_list rest;\n    __builtin_va_start(rest, a{});\n",
            last.offset
        );
        for value in unnamed {
            text += &receive(value, &format!("__builtin_va_arg(rest, {})", ty(value)));
        }
    }
    // An argument passed by reference is the callee's to change, so it had better be a copy.
    for value in named.iter().filter(|value| value.ty.mask().len() > 2 * word) {
        text += &format!("    scribble(&a{0}, sizeof a{0});\n", value.offset);
    }
    text += &case.result.as_ref().map_or(String::new(), |it| format!("    return {};\n", sent(it)));

    let arguments: Vec<_> = case.params.iter().map(sent).collect();
    let call = format!("((__typeof__(&callee{number}))callee)({})", arguments.join(", "));
    let call = case.result.as_ref().map_or(format!("    {call};\n"), |it| receive(it, &call));
    format!("{text}}}\nstatic void caller{number}(long callee) {{\n{call}}}\n")
}
