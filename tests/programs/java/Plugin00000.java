/** What Reload loads. It runs long enough to be compiled. */
public class Plugin00000 implements Runnable {
    public static final Runnable IT = new Plugin00000();
    static volatile long sink;

    static void work() throws InterruptedException {
        for (int i = 0; i < 100000; i++)
            sink++;
        Thread.sleep(2);
    }

    public void run() {
        try {
            for (int i = 0; i < 10; i++)
                work();
        } catch (InterruptedException error) {
            throw new AssertionError(error);
        }
    }
}
