// Does what each line of its input asks, and answers "done".
using System;
using System.Reflection.Emit;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

public static class Mail
{
    static readonly SemaphoreSlim Released = new(0), Arrived = new(0);

    static void Send()
    {
        var thread = new Thread(() => Thread.Sleep(-1)) { Name = "mail sender with a long name" };
        thread.Start(); // starts the sender
    }

    static void Fetch(object state)
    {
        Task.Delay(5000).Wait(); // blocks the pool
    }

    public static void Wait()
    {
        Arrived.Release();
        Released.Wait();
    }

    // Waits in a new dynamic method, which takes the place of the last once that is collected.
    static void Emit(string name)
    {
        var method = new DynamicMethod(name, typeof(int), null);
        var code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Mail).GetMethod("Wait"));
        code.Emit(OpCodes.Ldc_I4_1);
        code.Emit(OpCodes.Ret);
        var call = (Func<int>)method.CreateDelegate(typeof(Func<int>));
        // An empty heap of code would be given up, and its addresses not used again.
        first ??= call;
        call();
    }

    static Func<int> first;
    static Thread emitter;

    static void ReplaceEmitted(string name)
    {
        if (emitter != null)
        {
            Released.Release();
            emitter.Join();
        }
        for (int i = 0; i < 4; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        emitter = new Thread(() => Emit(name)) { Name = name };
        emitter.Start();
        Arrived.Wait();
    }

    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("done"))
        {
            if (line == "send")
                Send();
            else if (line == "starve")
                for (int i = 0; i < 200; i++)
                    ThreadPool.QueueUserWorkItem(Fetch);
            else
                ReplaceEmitted(line);
        }
    }
}
