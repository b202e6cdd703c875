import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;

/** As orderly.c, with monitors and ReentrantLocks. */
public class Orderly {
    static final Object outer = new Object(), inner = new Object();
    static final ReentrantLock[] locks = {new ReentrantLock(), new ReentrantLock()};
    static final LongAdder rounds = new LongAdder();

    static void inOrder() {
        for (;;) {
            synchronized (outer) {
                synchronized (inner) {
                    rounds.increment();
                }
            }
            synchronized (inner) {
                Thread.onSpinWait();
            }
        }
    }

    static void cross(int first) {
        for (;;) {
            locks[first].lock();
            try {
                Thread.sleep(20);
                if (locks[1 - first].tryLock(2, TimeUnit.SECONDS))
                    locks[1 - first].unlock();
            } catch (InterruptedException e) {
                return;
            } finally {
                locks[first].unlock();
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 3; i++)
            new Thread(Orderly::inOrder).start();
        new Thread(() -> cross(0)).start();
        new Thread(() -> cross(1)).start();
        System.out.println("ready");
        while (System.in.read() >= 0)
            System.out.println(rounds.sum());
    }
}
