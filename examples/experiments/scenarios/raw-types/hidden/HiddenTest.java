import java.util.List;

public class HiddenTest {
    public static void main(String[] arguments) {
        Waitlist list = new Waitlist();
        for (String name : List.of("b", "a", "b")) list.join(name);
        String first = list.first(1).get(0);
        if (!first.equals("b") || !list.first(9).equals(List.of("b", "a"))) throw new AssertionError(list.first(9));
    }
}
