import java.util.concurrent.locks.LockSupport;

/**
 * Has the collector move the names of sleeping threads, and then fills the memory that they left.
 * No code touches those names again, so ZGC leaves the references to them as they were.
 */
public class Moving {
    static volatile byte[] garbage;

    static void litter(int megabytes) {
        for (int i = 0; i < 1024 * megabytes; i++)
            garbage = new byte[1000];
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 50; i++) {
            new Thread(() -> {
                while (true)
                    LockSupport.park();
            }, "a-thread-whose-name-moves-" + i).start();
            litter(1);
            if (i == 25)
                System.gc();
        }
        System.gc();
        litter(150);
        System.out.println("ready");
    }
}
