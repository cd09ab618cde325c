// Classes, inheritance, late resolution and anonymous records.
class Node;
class Link<Node to> { Node To = to; }
class Node { int Weight = 1; }

class Timer<int period, int half = !div(period, 2), string label = NAME # "_timer"> {
  int Period = period;
  int Half = half;
  int Double = !mul(Period, 2);
  string Label = label;
}
def plain : Timer<10>;
def named : Timer<label = "x", period = 8>;
def mixed : Timer<6, label = "y">;
def late : Timer<10> { let Period = 50; }
let Period = 7 in def outer : Timer<10>;
let Period = 1, Half = 2 in {
  let Period = 3 in def inner : Timer<0>;
  def body_wins : Timer<0> { let Half = 9; }
  class Preset : Timer<100>;
}
def preset : Preset;

class Left { int Shared = 1; bits<4> Nibble = 0; }
class Right { int Shared = 2; }
def both : Left, Right;
def redeclared : Left { int Shared = 5; }
let Nibble<3-2> = 0b11 in def ranged : Left;

class Root;
class ViaOne : Root;
class ViaTwo : Root;
def diamond : ViaOne, ViaTwo;

def myself : Node { Node Self = myself; dag Tree = (myself myself); }
def : Node { let Weight = 2; }
def : Timer<4>;
def "" : Node;
def "odd name.1" : Node;

class Factorial<int n> {
  int Value = !if(!le(n, 1), 1, !mul(n, Factorial<!sub(n, 1)>.Value));
}
class Wrapper<int n, Factorial unused = Factorial<!add(n, 10)>> { Link Inner = Link<Node<>>; }
def calls {
  int Five = Factorial<5>.Value;
  Factorial Again = Factorial<5>;
  Factorial ByName = Factorial<n = 5>;
  int Input = 3;
  int OfField = Factorial<Input>.Value;
  Wrapper Wrapped = Wrapper<1>;
  let Input = 6;
}

defvar size = 1;
class Shadows<int size> {
  int Argument = size;
  defvar size = 30;
  defvar twice = !mul(size, 2);
  int Local = twice;
  assert !lt(Argument, Local), "the argument is " # Argument;
}
def shadows : Shadows<2> { int Global = size; }

deftype Byte = bits<8>;
deftype Bytes = list<Byte>;
def aliases { Byte One = 1; Bytes Two = [1, 2]; }
