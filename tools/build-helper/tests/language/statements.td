// Multiclasses, loops, conditions, sets and the preprocessor.
#ifndef STATEMENTS
#define STATEMENTS // A file may include itself behind a guard.
include "statements.td"

class Item<int n> { int N = n; string Name = NAME; int Extra = 0; }
class Tag<string text> { string Text = text; }

multiclass Pair<int base, int step = !add(base, 1)> {
  def _low : Item<base>;
  let Extra = step in def _high : Item<!add(base, step)>;
  def before_ # NAME : Item<!cast<Item>(NAME # "_low").N>;
  def : Item<base>;
  assert !ge(base, 0), "negative";
}
multiclass Marker { def "" : Item<-1>; }
multiclass Quad<int base> : Marker {
  defvar next = !add(base, 2);
  defm _a : Pair<base>;
  defm _b : Pair<next, step = 5>, Tag<NAME>;
  defm : Pair<9>;
}
multiclass OnlyParents<int n> : Pair<n>, Marker;
multiclass Counted<int count> {
  foreach i = !range(count) in
    if !and(i, 1) then def _odd # i : Item<i>;
    else if !eq(i, 0) then { def _zero : Item<i>; }
    else defm _even # i : Pair<i>;
}

defm one : Pair<1>;
defm : Pair<2>;
let Extra = 77 in defm two : Quad<10>;
defm three : OnlyParents<3>, Tag<"t">;
defm four : Pair<4>, Marker;
foreach count = [0, 4] in defm loop # count : Counted<count>, Tag<"in " # count>;

defset list<Item> Everything = {
  foreach i = 1...2 in foreach j = {7-6, 0} in def cell # i # _ # j : Item<!mul(i, j)>;
  defset list<Item> Inner = {
    foreach k = 3 in def single # k : Item<k>;
    foreach word = ["a", "b"] in def : Item<!size(word)> { Tag Own = Tag<word>; }
  }
}
def sets { list<Item> Outer = Everything; list<Item> Nested = Inner; }

foreach i = 0-2 in {
  defvar previous = "chain" # !sub(i, 1);
  def chain # i : Item<!if(i, !add(!cast<Item>(previous).N, 10), 0)>;
}

if !exists<Item>("one_low") then def found; else def not_found;
if !exists<Item>("nowhere") then def wrongly_found; else def rightly_missing;
if 0 then if 1 then def never; else def dangling;
assert !eq(!size(Inner), 3), "three members";

#ifdef STATEMENTS
  #ifdef OTHER
    This line is not TableGen: ' @
    #ifndef OTHER
    #else
    #endif
  #else
    def live;
  #endif
/* comment */ #else
  def dead;
#endif
#endif
