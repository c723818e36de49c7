"""A small Java project, and a model's script for replacing its Vector with ArrayList."""

from support.agent import commit_all, git, run, write
from support.programs import require
from support.scripted import Call

CART = """import java.util.Vector;

public class Cart {
    final Vector<Integer> prices = new Vector<>();

    void add(int price) {
        prices.addElement(price);
    }
}
""".replace("\n", "\r\n")
TEST = """public class CartTest {
    public static void main(String[] arguments) {
        Cart cart = new Cart();
        cart.add(3);
        if (cart.prices.get(0) != 3) throw new AssertionError();
        System.out.println("1 test passed");
    }
}
"""
CHECK = "javac -d out Cart.java CartTest.java && java -cp out CartTest"
TASK = "replace Vector with ArrayList"
MIGRATED = CART.replace("Vector", "ArrayList").replace("addElement", "add")


def set_up(project):
    require("javac"), require("bwrap")
    write(project, {"Cart.java": CART, "CartTest.java": TEST, ".gitignore": "out/\n"})
    commit_all(project)


def script():
    """The first edit leaves a call that only Vector has. Each step insists on what the one before should give."""

    def after(words, step):
        return lambda body: step if words in body["messages"][-1]["content"] else f"I expected {words}."

    head = CART.replace("\r", "").partition("\n\n    void")[0]
    return [
        after("Why", "`Vector` is **synchronised**, which this does not need."),
        after("Keep it short", ["I will look for it.", Call("search", pattern="Vector")]),
        after("Cart.java:4:", Call("read_file", path="Cart.java")),
        after("addElement", Call("edit_file", path="Cart.java", old=head, new=head.replace("Vector", "ArrayList"))),
        after("Edited", run(CHECK)),
        after("cannot find symbol", Call("edit_file", path="Cart.java", old="addElement", new="add")),
        after("Edited", run(CHECK)),
        after("1 test passed", run("git commit -m 'Use ArrayList' Cart.java")),
        after("1 file changed", "Cart now uses ArrayList."),
    ]


def is_committed(project):
    is_same = git(project, "status", "--short") == "" and (project / "Cart.java").read_bytes() == MIGRATED.encode()
    return is_same and git(project, "log", "--format=%s") == "Use ArrayList\nStart\n"
