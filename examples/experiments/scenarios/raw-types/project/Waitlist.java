import java.util.ArrayList;
import java.util.List;

public class Waitlist {
    private final List names = new ArrayList();

    public void join(String name) {
        if (!names.contains(name)) names.add(name);
    }

    public List first(int count) {
        return new ArrayList(names.subList(0, Math.min(count, names.size())));
    }
}
