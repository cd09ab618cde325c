// Literals, conversions, suffixes and pasting. /* This is not a comment's start.
/* Comments /* nest */ here. */
class Pin;
def led : Pin { int Port = 2; bits<4> Mask = 0b0110; }
def op;

def literals {
  list<int> Numbers = [0, -7, +7, 0x7f, 0xffffffffffffffff, -9223372036854775808, true, false];
  string Escapes = "tab\t line\n \"quoted\" \'single\' back\\slash" " and more";
  code Block = [{ two
    lines with "quotes" }];
  string NotAscii = "größe µs";
  int 2fast = 2;
  int Unset;
  bits<3> UnsetBits;
  list<list<int>> Nested = [[], [1], [2, 3,]];
  list<Pin> Typed = []<Pin>;
  list<int> Holes = [1, ?, 3];
  bits<0> Nothing = {};
}

def conversions {
  bits<4> FromInt = 9;
  bits<4> FromNegative = -3;
  bits<66> Wide = -2;
  int FromBits = 0b1011;
  bit FromOneBit = 0b1;
  bits<1> FromBit = FromOneBit;
  list<bits<2>> EachElement = [1, 2, 3];
  list<int> Mixed = [0b01, 1];
  list<bit> Flags = [1, 0];
  bits<8> Joined = { FromInt, 0b10, 1, ? };
}

defvar primes = [2, 3, 5, 7, 11, 13];
def suffixes {
  bits<8> Byte = 0xc5;
  bits<4> High = Byte{7...4};
  bits<4> Reversed = Byte{4-7};
  bits<4> Picked = Byte{0, 7, 3 - 2};
  bits<3> OfInteger = 45{5-3};
  bit One = Byte{2};
  int Element = primes[2];
  list<int> Single = primes[2,];
  list<int> Slice = primes[4...5, 0, 3-1];
  list<int> ByList = primes[[1, 1], !add(1, 1)...3];
  int Port = led.Port;
  bits<2> OfField = led.Mask{2-1};
}

defvar tail = "_value";
def head # tail {
  string Global = tail # tail;
  string Number = "r" # 10 # "_" # 0b11;
  string Record = led # "!";
  string Trailing = "end" #;
  list<int> Lists = primes # [17] # [];
}

def dags {
  dag Plain = (op 1, "two", [3], 0b10, led, (op), ?, [{code}]);
  dag Named = (op:$root led:$pin, $bare, ?:$also);
  dag NoOperator = (? 1);
}

def encoding {
  bits<5> rd;
  bit flag;
  bits<12> Word = { rd{4-2}, flag, 0b101, rd };
  bits<8> Parts;
  let Parts{7-6} = 0b10;
  let Parts{0...1} = rd{1-0};
  let Parts{3} = 1;
  int Missing;
  field int Open = Missing;
  field int Sum = !add(Missing, 1);
  field bits<2> Low = rd{1-0};
}
