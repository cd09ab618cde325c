def int_mix : Intrinsic<"llvm.riscv.mix", [i32], [same_type, same_type]>;
def : Pat<(int_mix i32:$a, i32:$b), (ANDN $a, $b)>;
class Mix<string name, string prototype = "iii", string attributes = "nc", string features = "zbb">
    : Builtin<name, prototype, attributes, features, int_mix>;

def : Mix<"in_words", "unsigned long int(unsigned long int, long long)">;
def : Mix<"comma_binds_tighter", features = "zbb,m|zbkb">;
defm int_nor : InstBuiltin<"nor", "long(long, long)", "zbb|zbkb", ORN>;

def : Mix<"lacks_a_way", features = "zbb,m|a">; // error: no way to be selected
def : Mix<"spaced", features = "zbb, m">; // error: has a space
def : Mix<"unclosed", features = "zbb,(m|a">; // error: unbalanced parentheses
def : Mix<"unopened", features = "zbb,m)">; // error: unbalanced parentheses
def : Mix<"dangling", features = "zbb|">; // error: lacks a name
def : Mix<"misspelt", features = "zbbb">; // error: unknown feature `zbbb`
def : Mix<"impossible", features = "zbb,32bit,64bit">; // error: no target has
def : Mix<"short_of_one", "ii">; // error: has 1 parameters
def : Mix<"floating", "int(int, float)">; // error: parameter 2 is `float`
def : Mix<"no_result", "vii">; // error: the result is `void`
def : Mix<"unreadable", "int(int, intt)">; // error: `intt` is not a type
def : Mix<"effectful", attributes = "n">; // error: is const
def : Mix<"odd_letter", attributes = "ncx">; // error: `x` is not an attribute
def : Mix<"quoted\"">; // error: must be a C identifier
def : Mix<"pause">; // error: is taken
let Constants = [RangeArg<1, 0, 7>] in {
  def : Mix<"ranged", "iiIi">;
  def : Mix<"unmarked">; // error: must be a constant
}
