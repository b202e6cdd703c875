import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** On a line of input, starts threads directly and through executors. They all stay. */
public class Spawner {
    static void stay() {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException error) {
            throw new AssertionError(error);
        }
    }

    static void direct(int number) {
        new Thread(Spawner::stay, "a-directly-started-thread-" + number).start(); // direct
    }

    static void pooled() {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        pool.execute(Spawner::stay); // pooled
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.in.read();
        for (int i = 0; i < 5; i++) {
            direct(i);
            pooled();
        }
    }
}
