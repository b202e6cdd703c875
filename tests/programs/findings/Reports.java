import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Does 215 tasks, with a new executor for "each" or with a "shared" one, and shuts none down. */
public class Reports {
    public static void main(String[] args) throws Exception {
        ExecutorService shared = Executors.newFixedThreadPool(215);
        for (int i = 0; i < 215; i++)
            (args[0].equals("each") ? Executors.newFixedThreadPool(1) : shared).submit(() -> 0).get();
        System.out.println("ready");
        System.in.read();
    }
}
