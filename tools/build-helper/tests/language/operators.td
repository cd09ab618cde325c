// Every bang operator, once on constants and once through template arguments.
class Shape<int sides> { int Sides = sides; }
class Regular;
def triangle : Shape<3>;
def square : Shape<4>, Regular;
def gon10 : Shape<10>, Regular;
def gon9 : Shape<9>;
def op;
def other;

class Integers<int a, int b> {
  list<int> Arithmetic = [!add(a, b, 1), !sub(a, b), !mul(a, b, 2), !div(a, b), !logtwo(b)];
  list<int> Logic = [!and(a, b), !or(a, b, 64), !xor(a, b), !not(a), !not(0)];
  list<int> Shifts = [!shl(a, b), !sra(a, b), !srl(a, b)];
  list<bit> Order = [!eq(a, b), !ne(a, b), !lt(a, b), !le(a, a), !gt(a, b), !ge(a, b)];
  string Sign = !cond(!lt(a, 0) : "below", !eq(a, 0) : "zero", true : "above");
  bits<2> Narrow = !if(!gt(a, b), 1, 0b10);
  int LongFold = !foldl(b, !range(600), sum, n, !add(sum, n));
  int Guarded = !if(a, !div(100, a), -1);
  int ShortAnd = !and(a, !div(100, b));
  list<list<int>> Ranges = [!range(b), !range(1, b), !range(b, -2, -2), !range(b, 0), !range([a, b])];
  string Text = !cast<string>(a);
}
def negative : Integers<-45, 4>;
def zero : Integers<0, 1>;
def large : Integers<0x7fffffffffffffff, 7>;

class Strings<string s> {
  list<string> Cases = [!toupper(s), !tolower(s), !strconcat(s, "-", s), !subst("a", "aa", s)];
  list<string> Parts = [!substr(s, 0), !substr(s, 1, 2), !substr(s, 2, 100), !substr(s, !size(s))];
  list<int> Found = [!find(s, "a"), !find(s, "a", 2), !find(s, "zz"), !find(s, "")];
  list<bit> Tests = [!empty(s), !eq(s, "Banana"), !lt(s, "C"), !ge(s, "b")];
  list<bit> Matches = [!match(s, "^B(an)+a$"), !match(s, "[[:digit:]]{2}"), !match(s, "x|na")];
  list<string> Joined = [!interleave([s, s], ", "), !interleave([1, 2], s), !interleave([]<int>, s),
                         !interleave([0b10, 0b11], "")];
  list<string> Shown = [!repr(s), !repr([1, 2]), !repr((op s:$x)), !repr(0b10)];
}
def fruit : Strings<"Banana">;
def chip : Strings<"c906">;

class Lists<list<int> l> {
  int First = !head(l);
  list<int> Rest = !tail(l);
  list<int> Longer = !listconcat(l, [], [9], l);
  list<int> Fewer = !listremove(l, [1, 4]);
  list<list<int>> Copies = !listsplat(l, 2);
  list<int> Flat = !listflatten([l, []<int>, [0]]);
  list<int> AlreadyFlat = !listflatten(l);
  list<string> Mapped = !foreach(n, l, "n" # n);
  list<list<int>> Table = !foreach(x, l, !foreach(y, l, !mul(x, y)));
  list<int> Odd = !filter(n, l, !and(n, 1));
  int Total = !foldl(0, l, sum, n, !add(sum, n));
  list<int> Backwards = !foldl([]<int>, l, done, n, [n] # done);
  list<int> Facts = [!size(l), !empty(l)];
}
def digits : Lists<[3, 1, 4, 1, 5]>;
def lone : Lists<[2]>;

class Dags<dag d> {
  dag Joined = !con(d, (op:$late 7:$seven), (? 8));
  dag Built = !dag(op, [1, 2, ?], ["a", ?, "c"]);
  dag OnlyNames = !dag(!getdagop(d), ?, ["a"]);
  dag OnlyValues = !dag(op, [square], ?);
  int ByIndex = !getdagarg<int>(d, 0);
  Shape ByName = !getdagarg<Shape>(d, "shape");
  string WrongType = !getdagarg<string>(d, 0);
  list<string> Names = [!getdagname(d, 0), !getdagname(d, 1), !getdagopname((op:$top))];
  list<dag> Changed = [!setdagarg(d, "shape", 5), !setdagarg(d, 0, ?), !setdagname(d, 0, "n"),
                       !setdagop(d, other), !setdagopname(d, "top")];
  dag Replaced = !foreach(leaf, (op square, (op square:$s)), !subst(square, triangle, leaf));
  list<int> Facts = [!size(d), !empty(d)];
}
def unnamed : Dags<(op 1, square:$shape)>;
def named : Dags<(op:$root 2:$two, triangle:$shape, (other))>;

class Lookups<Shape s, string name, int maybe = ?> {
  list<int> Kinds = [!isa<Regular>(s), !isa<Shape>(s), !isa<int>(name), !isa<string>(name)];
  list<bit> Exist = [!exists<Shape>(name), !exists<Regular>(name), !exists<Shape>("circle")];
  int Sides = !cast<Shape>(name).Sides;
  string Name = !cast<string>(s);
  bit Same = !eq(s, !cast<Shape>(name));
  Shape Operator = !getdagop<Shape>((s));
  list<Shape> All = !instances<Shape>();
  list<Shape> Some = !instances<Shape>("^gon");
  list<Shape> Others = !listremove(All, [s]);
  bit Given = !initialized(maybe);
  string Shown = !repr(s);
}
def first : Lookups<square, "triangle", 1>;
def gon100 : Shape<100>;
def second : Lookups<triangle, "triangle", ?>;
